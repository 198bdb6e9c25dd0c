# Few-NERD with its 66 types. docs/sources.md says where the file is from.
train: corpus:fewnerd/all-types.txt.gz
