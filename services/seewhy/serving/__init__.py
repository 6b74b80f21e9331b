"""What every gRPC server shares. It knows no service."""
