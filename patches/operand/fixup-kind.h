// A label in bits ${label}. It has no relocation.
${id},
