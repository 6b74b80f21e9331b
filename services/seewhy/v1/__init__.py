"""The gRPC contract, generated from protos/ by `make protos`."""
