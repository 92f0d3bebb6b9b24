version: v2
modules:
  - path: proto
  # Each kind's stored form lies beside its state.
  - path: libs/model
    lint:
      use: [STANDARD]
      except: [PACKAGE_DIRECTORY_MATCH, PACKAGE_SAME_DIRECTORY]
lint:
  use: [STANDARD]
  except:
    # The services are named for what they are: Actuator, Controller.
    - SERVICE_SUFFIX
