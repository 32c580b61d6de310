/* The text report's last section: how much was seen, what that cost, and what limits it. */
#pragma once

#include "profile/profile.h"
#include "term/page.h"

void hm_print_evidence(HmPage *page, int indent, const HmProfile *profile);
