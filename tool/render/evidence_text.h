/* The text report's last section: how much was seen, what that cost, and what limits it. */
#pragma once

#include "contention/profile.h"
#include "render/page.h"

void hm_print_evidence(HmPage *page, int indent, const HmProfile *profile);
