// The builtins of ${Name}.
switch (BuiltinID) {
${cases}
}

