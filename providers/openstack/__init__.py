"""The provider for a real cloud. Importing it needs no OpenStack library; logging in does."""

from topoplan.providers.openstack.provider import OpenStackProvider

__all__ = ["OpenStackProvider"]
