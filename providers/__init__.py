"""The providers that come with topoplan."""
