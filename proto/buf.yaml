version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  # The standard fixes these names.
  ignore:
    - grpc
breaking:
  use:
    - FILE
