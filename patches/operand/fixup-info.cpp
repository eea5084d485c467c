{"${id}", 0, ${fixupBits}, //? kindHasFlags
 MCFixupKindInfo::FKF_IsPCRel | MCFixupKindInfo::FKF_IsTarget}, //? kindHasFlags
{"${id}", 0, ${fixupBits}, 0}, //? !kindHasFlags
