/* Chooses the policy, and has it decide a pass. */
#include "policy/policy.h"

const struct policy *policy_of(const struct policy_settings *settings)
{
    return settings->kind == POLICY_BALANCED ? &balanced_policy : &exact_policy;
}

void pass_decide(struct pass *pass)
{
    if (pass->pools.count > 0) {
        policy_of(&pass->settings)->decide(pass);
    }
}
