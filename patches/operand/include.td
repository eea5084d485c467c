include "${file}"

