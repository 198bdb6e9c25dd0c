# Lin & Lu's base model. docs/settings.md lists its sizes.
kind: bilstm
