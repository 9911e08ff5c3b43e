/* The older names of field.h, until their last users have moved. */
#ifndef BASE_CONFIG_H
#define BASE_CONFIG_H

#include "base/field.h"

#define CONFIG_FAIL FIELD_FAIL
#define config_error field_error
#define config_known field_known
#define config_required field_required
#define config_scalar field_scalar
#define config_text field_text
#define config_bool field_bool
#define config_number field_number
#define config_count field_count
#define config_duration field_duration
#define config_quantity field_quantity
#define config_list field_list

#endif
