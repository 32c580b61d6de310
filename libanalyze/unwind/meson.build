frame_rule_source = files('frame_rule.c')
unwind_sources = frame_rule_source + files('unwinder.c')
