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
  # The first release had none of these options. They change no name on the wire.
  except:
    - FILE_SAME_GO_PACKAGE
    - FILE_SAME_JAVA_MULTIPLE_FILES
    - FILE_SAME_JAVA_OUTER_CLASSNAME
    - FILE_SAME_JAVA_PACKAGE
