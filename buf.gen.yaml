version: v2
plugins:
  - local: [node, node_modules/ts-proto/protoc-gen-ts_proto]
    out: libs/gen
    strategy: all
    opt:
      - outputServices=nice-grpc
      - outputServices=generic-definitions
      - importSuffix=.js
      - esModuleInterop=true
      - oneof=unions-value
      - useOptionals=messages
      - useExactTypes=false
      - stringEnums=true
      - enumsAsLiterals=true
      - removeEnumPrefix=true
      - exportCommonSymbols=false
