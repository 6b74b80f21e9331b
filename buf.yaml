version: v2
modules:
  - path: protos
    excludes: [protos/vendor]
    lint:
      use: [STANDARD, COMMENTS]
  - path: protos/vendor
    lint:
      ignore: [protos/vendor]
