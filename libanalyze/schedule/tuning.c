#include "schedule/tuning.h"

#define SET_USUAL(name, usual) .name = (usual),

const HmTuning hm_usual_tuning = {HM_TUNING(SET_USUAL)};
