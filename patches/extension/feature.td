def Feature${Suffix}
    : SubtargetFeature<"${name}", "Has${Suffix}", "true", //? !extension
                       "${title}">; //? !extension
    : RISCVExtension<"${name}", ${major}, ${minor}, //? extension takesName
                     "${title}">; //? extension takesName
    : RISCVExtension<${major}, ${minor}, "${description}">; //? extension !takesName
def Has${Suffix}
    : Predicate<"Subtarget->has${Suffix}()">,
      AssemblerPredicate<(all_of Feature${Suffix}),
                         "${title}">;

