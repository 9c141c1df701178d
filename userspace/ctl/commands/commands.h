/* SPDX-License-Identifier: MIT */
#ifndef CTL_COMMANDS_H
#define CTL_COMMANDS_H

#include "ctl/support/command.h"

extern const struct command audit_command;
extern const struct command bounds_command;
extern const struct command decode_command;
extern const struct command doctor_command;
extern const struct command metrics_command;
extern const struct command next_command;
extern const struct command revoke_command;
extern const struct command set_command;
extern const struct command stats_command;
extern const struct command status_command;

#endif /* CTL_COMMANDS_H */
