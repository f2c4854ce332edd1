"""Subnet pools, and the blocks, gateways and allocation pools of subnets."""
