scoring_module(api DEPENDS broker http)
scoring_embed(api "${SCORING_DESCRIPTOR_SET}" descriptors.inc proto)
