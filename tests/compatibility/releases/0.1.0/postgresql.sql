SELECT pg_catalog.set_config('search_path', '', false);
CREATE FUNCTION public.topoplan_refuse_overlap() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN IF (SELECT high FROM topoplan_claims WHERE space = NEW.space AND low <= NEW.high AND low <> NEW.low ORDER BY low DESC LIMIT 1) >= NEW.low THEN RAISE exclusion_violation USING MESSAGE = 'claims overlap'; END IF; RETURN NULL; END $$;
CREATE TABLE public.topoplan_applies (
    number integer NOT NULL,
    stack text NOT NULL COLLATE pg_catalog."C",
    serial bigint NOT NULL,
    "time" text NOT NULL,
    username text NOT NULL,
    host text NOT NULL,
    git_commit text,
    version text NOT NULL
);
CREATE TABLE public.topoplan_changes (
    apply integer NOT NULL,
    "position" integer NOT NULL,
    address text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL,
    moved_from text COLLATE pg_catalog."C",
    because text,
    old text,
    new text
);
CREATE TABLE public.topoplan_claims (
    space text NOT NULL COLLATE pg_catalog."C",
    low bytea NOT NULL,
    high bytea NOT NULL,
    holder text NOT NULL COLLATE pg_catalog."C",
    crowd text COLLATE pg_catalog."C",
    since text NOT NULL,
    CONSTRAINT topoplan_claims_interval CHECK (((low = high) OR ((low < high) AND (crowd IS NULL))))
);
CREATE TABLE public.topoplan_leases (
    stack text NOT NULL COLLATE pg_catalog."C",
    token bigint NOT NULL,
    holder text NOT NULL,
    expires text
);
CREATE TABLE public.topoplan_ledger (
    identity text NOT NULL COLLATE pg_catalog."C",
    serial bigint NOT NULL
);
CREATE TABLE public.topoplan_pending (
    stack text NOT NULL COLLATE pg_catalog."C",
    resources text NOT NULL
);
CREATE TABLE public.topoplan_released (
    space text NOT NULL COLLATE pg_catalog."C",
    low bytea NOT NULL,
    high bytea NOT NULL,
    stack text NOT NULL COLLATE pg_catalog."C",
    address text NOT NULL COLLATE pg_catalog."C",
    since text NOT NULL,
    until text NOT NULL
);
CREATE TABLE public.topoplan_resources (
    id text NOT NULL COLLATE pg_catalog."C",
    stack text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    attributes text NOT NULL,
    cloud text,
    name text COLLATE pg_catalog."C"
);
CREATE TABLE public.topoplan_revision (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.topoplan_stacks (
    name text NOT NULL COLLATE pg_catalog."C",
    serial bigint NOT NULL,
    version text NOT NULL,
    binding text,
    site text,
    aliases text NOT NULL,
    memory text
);
CREATE TABLE public.topoplan_uses (
    target text NOT NULL COLLATE pg_catalog."C",
    holder text NOT NULL COLLATE pg_catalog."C",
    crowd text NOT NULL COLLATE pg_catalog."C"
);
INSERT INTO public.topoplan_applies VALUES (1, 'platform', 1, '2026-12-25T09:42:06.353Z', 'ci', 'runner', NULL, '1.1');
INSERT INTO public.topoplan_applies VALUES (2, 'shop', 1, '2026-12-25T09:42:06.497Z', 'ci', 'runner', NULL, '1.1');
INSERT INTO public.topoplan_applies VALUES (3, 'shop', 2, '2026-12-25T09:42:06.651Z', 'ci', 'runner', NULL, '1.1');
INSERT INTO public.topoplan_applies VALUES (4, 'legacy', 1, '2026-12-25T09:42:06.783Z', 'ci', 'runner', NULL, '1.0');
INSERT INTO public.topoplan_applies VALUES (5, 'legacy', 2, '2026-12-25T09:42:06.959Z', 'ci', 'runner', NULL, '1.0');
INSERT INTO public.topoplan_changes VALUES (1, 0, 'site', 'create', NULL, NULL, NULL, '{"default_ranges":[{"maximum":5099,"minimum":5000,"network_type":"vxlan","physical_network":null}],"dhcp_addresses":2,"flat_networks":null,"geneve_header_size":30,"ipam":"sequential","mtu":9000,"path_mtu":null,"physical_network_mtus":{},"physical_networks":null,"project_network_types":["vxlan","vlan"]}');
INSERT INTO public.topoplan_changes VALUES (1, 1, 'segment_range.shop', 'create', NULL, NULL, NULL, '{"description":"","maximum":109,"minimum":100,"name":"shop","network_type":"vlan","physical_network":"physnet1","project":"shop","protect":false,"shared":false,"tags":[]}');
INSERT INTO public.topoplan_changes VALUES (1, 2, 'subnet_pool.v4', 'create', NULL, NULL, NULL, '{"default_prefixlen":24,"default_quota":4096,"description":"","ip_version":4,"is_default":true,"max_prefixlen":32,"min_prefixlen":8,"name":"v4","prefixes":["10.0.0.0/16"],"project":"admin","protect":false,"shared":true,"tags":[]}');
INSERT INTO public.topoplan_changes VALUES (1, 3, 'subnet_pool.v6', 'create', NULL, NULL, NULL, '{"default_prefixlen":64,"default_quota":null,"description":"","ip_version":6,"is_default":true,"max_prefixlen":128,"min_prefixlen":64,"name":"v6","prefixes":["2001:db8::/48"],"project":"admin","protect":false,"shared":true,"tags":[]}');
INSERT INTO public.topoplan_changes VALUES (1, 4, 'network.public', 'create', NULL, NULL, NULL, '{"description":"","external":true,"is_default":true,"mtu":9000,"name":"public","network_type":"flat","physical_network":"public","port_security_enabled":true,"project":"admin","protect":true,"segmentation_id":null,"shared":false,"tags":[]}');
INSERT INTO public.topoplan_changes VALUES (1, 5, 'subnet.public', 'create', NULL, NULL, NULL, '{"allocation_pools":[{"end":"203.0.113.62","start":"203.0.113.2"}],"cidr":"203.0.113.0/26","description":"","dhcp_addresses":[],"dns_nameservers":[],"enable_dhcp":false,"gateway_ip":"203.0.113.1","host_routes":[],"ip_version":4,"ipv6_address_mode":null,"ipv6_ra_mode":null,"name":"public","network":"public","prefixlen":26,"project":"admin","protect":false,"router":null,"service_types":["network:floatingip"],"subnet_pool":null,"tags":[]}');
INSERT INTO public.topoplan_changes VALUES (1, 6, 'subnet.transit', 'create', NULL, NULL, NULL, '{"allocation_pools":[{"end":"198.51.100.254","start":"198.51.100.2"}],"cidr":"198.51.100.0/24","description":"","dhcp_addresses":[],"dns_nameservers":[],"enable_dhcp":false,"gateway_ip":"198.51.100.1","host_routes":[],"ip_version":4,"ipv6_address_mode":null,"ipv6_ra_mode":null,"name":"transit","network":"public","prefixlen":24,"project":"admin","protect":false,"router":null,"service_types":["network:router_gateway"],"subnet_pool":null,"tags":[]}');
INSERT INTO public.topoplan_changes VALUES (1, 7, 'router.edge', 'create', NULL, NULL, NULL, '{"addresses":["198.51.100.2"],"description":"","enable_snat":true,"external_fixed_ips":[{"ip_address":"198.51.100.2","subnet":"transit"}],"external_network":"public","interface_ips":[],"name":"edge","project":"shop","protect":false,"subnets":[],"tags":[]}');
INSERT INTO public.topoplan_changes VALUES (2, 0, 'network.app', 'create', NULL, NULL, NULL, '{"description":"Läden & 店","external":false,"is_default":false,"mtu":9000,"name":"app","network_type":"vlan","physical_network":"physnet1","port_security_enabled":true,"project":"shop","protect":false,"segmentation_id":100,"shared":false,"tags":["blue","green"]}');
INSERT INTO public.topoplan_changes VALUES (2, 1, 'network.auto[batch]', 'create', NULL, NULL, NULL, '{"description":"","external":false,"is_default":false,"mtu":8950,"name":"auto_allocated_network","network_type":"vxlan","physical_network":null,"port_security_enabled":true,"project":"batch","protect":false,"segmentation_id":5000,"shared":false,"tags":[]}');
INSERT INTO public.topoplan_changes VALUES (2, 2, 'subnet.app', 'create', NULL, NULL, NULL, '{"allocation_pools":[{"end":"10.0.0.254","start":"10.0.0.2"}],"cidr":"10.0.0.0/24","description":"","dhcp_addresses":["10.0.0.2","10.0.0.3"],"dns_nameservers":["192.0.2.53","192.0.2.5"],"enable_dhcp":true,"gateway_ip":"10.0.0.1","host_routes":[{"destination":"192.0.2.0/24","nexthop":"10.0.0.250"}],"ip_version":4,"ipv6_address_mode":null,"ipv6_ra_mode":null,"name":"app","network":"app","prefixlen":24,"project":"shop","protect":false,"router":"edge","service_types":[],"subnet_pool":"v4","tags":[]}');
INSERT INTO public.topoplan_changes VALUES (2, 3, 'subnet.app6', 'create', NULL, NULL, NULL, '{"allocation_pools":[{"end":"2001:db8::ffff:ffff:ffff:ffff","start":"2001:db8::2"}],"cidr":"2001:db8::/64","description":"","dhcp_addresses":[],"dns_nameservers":[],"enable_dhcp":true,"gateway_ip":"2001:db8::1","host_routes":[],"ip_version":6,"ipv6_address_mode":"slaac","ipv6_ra_mode":"slaac","name":"app6","network":"app","prefixlen":64,"project":"shop","protect":false,"router":null,"service_types":[],"subnet_pool":"v6","tags":[]}');
INSERT INTO public.topoplan_changes VALUES (2, 4, 'subnet.auto_v4[batch]', 'create', NULL, NULL, NULL, '{"allocation_pools":[{"end":"10.0.1.254","start":"10.0.1.2"}],"cidr":"10.0.1.0/24","description":"","dhcp_addresses":["10.0.1.2","10.0.1.3"],"dns_nameservers":[],"enable_dhcp":true,"gateway_ip":"10.0.1.1","host_routes":[],"ip_version":4,"ipv6_address_mode":null,"ipv6_ra_mode":null,"name":"auto_allocated_subnet_v4","network":"auto[batch]","prefixlen":24,"project":"batch","protect":false,"router":"auto[batch]","service_types":[],"subnet_pool":"v4","tags":[]}');
INSERT INTO public.topoplan_changes VALUES (2, 5, 'subnet.auto_v6[batch]', 'create', NULL, NULL, NULL, '{"allocation_pools":[{"end":"2001:db8:0:1:ffff:ffff:ffff:ffff","start":"2001:db8:0:1::2"}],"cidr":"2001:db8:0:1::/64","description":"","dhcp_addresses":["2001:db8:0:1::2","2001:db8:0:1::3"],"dns_nameservers":[],"enable_dhcp":true,"gateway_ip":"2001:db8:0:1::1","host_routes":[],"ip_version":6,"ipv6_address_mode":null,"ipv6_ra_mode":null,"name":"auto_allocated_subnet_v6","network":"auto[batch]","prefixlen":64,"project":"batch","protect":false,"router":"auto[batch]","service_types":[],"subnet_pool":"v6","tags":[]}');
INSERT INTO public.topoplan_changes VALUES (2, 6, 'security_group.web', 'create', NULL, NULL, NULL, '{"default_egress":true,"description":"","name":"web","project":"shop","protect":false,"rules":[{"direction":"ingress","ethertype":"IPv4","port_range_max":null,"port_range_min":null,"protocol":null,"remote_group":"web","remote_ip_prefix":null},{"direction":"ingress","ethertype":"IPv4","port_range_max":443,"port_range_min":443,"protocol":"tcp","remote_group":null,"remote_ip_prefix":"0.0.0.0/0"}],"tags":[]}');
INSERT INTO public.topoplan_changes VALUES (2, 7, 'router.auto[batch]', 'create', NULL, NULL, NULL, '{"addresses":["198.51.100.3"],"description":"","enable_snat":true,"external_fixed_ips":[{"ip_address":"198.51.100.3","subnet":"transit"}],"external_network":"outside","interface_ips":[{"ip_address":"10.0.1.1","subnet":"auto_v4[batch]"},{"ip_address":"2001:db8:0:1::1","subnet":"auto_v6[batch]"}],"name":"auto_allocated_router","project":"batch","protect":false,"subnets":["auto_v4[batch]","auto_v6[batch]"],"tags":[]}');
INSERT INTO public.topoplan_changes VALUES (2, 8, 'port.db', 'create', NULL, NULL, NULL, '{"addresses":["10.0.0.100","2001:db8::f816:3eff:feb8:becc"],"allowed_address_pairs":[{"ip_address":"10.0.0.101","mac_address":null}],"description":"","device_owner":"","fixed_ips":[{"ip_address":"10.0.0.100","subnet":"app"},{"ip_address":"2001:db8::f816:3eff:feb8:becc","subnet":"app6"}],"mac_address":"fa:16:3e:b8:be:cc","name":"db","network":"app","port_security_enabled":true,"project":"shop","protect":false,"security_groups":["default"],"tags":[]}');
INSERT INTO public.topoplan_changes VALUES (2, 9, 'server.db', 'create', NULL, NULL, NULL, '{"addresses":["10.0.0.100","2001:db8::f816:3eff:feb8:becc"],"availability_zone":null,"description":"","flavor":"m1.large","image":"debian-12","interfaces":[{"fixed_ips":[{"ip_address":"10.0.0.100","subnet":"app"},{"ip_address":"2001:db8::f816:3eff:feb8:becc","subnet":"app6"}],"mac_address":"fa:16:3e:b8:be:cc","network":"app","port":"db"}],"key_name":null,"metadata":{},"name":"db","networks":[{"port":"db"}],"project":"shop","protect":false,"security_groups":["default"],"tags":[],"user_data":null}');
INSERT INTO public.topoplan_changes VALUES (2, 10, 'server.job', 'create', NULL, NULL, NULL, '{"addresses":["10.0.1.4","2001:db8:0:1::4"],"availability_zone":null,"description":"","flavor":"m1.small","image":"debian-12","interfaces":[{"fixed_ips":[{"ip_address":"10.0.1.4","subnet":"auto_v4[batch]"},{"ip_address":"2001:db8:0:1::4","subnet":"auto_v6[batch]"}],"mac_address":"fa:16:3e:a1:76:64","network":"auto[batch]","port":null}],"key_name":null,"metadata":{},"name":"job","networks":["auto[batch]"],"project":"batch","protect":false,"security_groups":["default"],"tags":[],"user_data":null}');
INSERT INTO public.topoplan_changes VALUES (2, 11, 'server.web[1]', 'create', NULL, NULL, NULL, '{"addresses":["10.0.0.4","2001:db8::f816:3eff:fe25:665c"],"availability_zone":null,"description":"","flavor":"m1.large","image":"debian-12","interfaces":[{"fixed_ips":[{"ip_address":"10.0.0.4","subnet":"app"},{"ip_address":"2001:db8::f816:3eff:fe25:665c","subnet":"app6"}],"mac_address":"fa:16:3e:25:66:5c","network":"app","port":null}],"key_name":null,"metadata":{"role":"web"},"name":"web-1","networks":["app"],"project":"shop","protect":false,"security_groups":["web"],"tags":[],"user_data":"sha256:88c95955b024402aa9572b663f7eeb134f01343bb92af27b50e97e72b22c565f"}');
INSERT INTO public.topoplan_changes VALUES (2, 12, 'server.web[2]', 'create', NULL, NULL, NULL, '{"addresses":["10.0.0.5","2001:db8::f816:3eff:fe81:1428"],"availability_zone":null,"description":"","flavor":"m1.large","image":"debian-12","interfaces":[{"fixed_ips":[{"ip_address":"10.0.0.5","subnet":"app"},{"ip_address":"2001:db8::f816:3eff:fe81:1428","subnet":"app6"}],"mac_address":"fa:16:3e:81:14:28","network":"app","port":null}],"key_name":null,"metadata":{"role":"web"},"name":"web-2","networks":["app"],"project":"shop","protect":false,"security_groups":["web"],"tags":[],"user_data":"sha256:88c95955b024402aa9572b663f7eeb134f01343bb92af27b50e97e72b22c565f"}');
INSERT INTO public.topoplan_changes VALUES (2, 13, 'server.web[3]', 'create', NULL, NULL, NULL, '{"addresses":["10.0.0.6","2001:db8::f816:3eff:fe61:7ffb"],"availability_zone":null,"description":"","flavor":"m1.large","image":"debian-12","interfaces":[{"fixed_ips":[{"ip_address":"10.0.0.6","subnet":"app"},{"ip_address":"2001:db8::f816:3eff:fe61:7ffb","subnet":"app6"}],"mac_address":"fa:16:3e:61:7f:fb","network":"app","port":null}],"key_name":null,"metadata":{"role":"web"},"name":"web-3","networks":["app"],"project":"shop","protect":false,"security_groups":["web"],"tags":[],"user_data":"sha256:88c95955b024402aa9572b663f7eeb134f01343bb92af27b50e97e72b22c565f"}');
INSERT INTO public.topoplan_changes VALUES (2, 14, 'floating_ip.www', 'create', NULL, NULL, NULL, '{"addresses":["203.0.113.2"],"description":"","fixed_ip_address":"10.0.0.4","fixed_subnet":"app","floating_ip_address":"203.0.113.2","name":"www","network":"outside","port":null,"project":"shop","protect":false,"router":"edge","server":"web[1]","subnet":"public","tags":[]}');
INSERT INTO public.topoplan_changes VALUES (3, 0, 'server.web[3]', 'delete', NULL, NULL, '{"addresses":["10.0.0.6","2001:db8::f816:3eff:fe61:7ffb"],"availability_zone":null,"description":"","flavor":"m1.large","image":"debian-12","interfaces":[{"fixed_ips":[{"ip_address":"10.0.0.6","subnet":"app"},{"ip_address":"2001:db8::f816:3eff:fe61:7ffb","subnet":"app6"}],"mac_address":"fa:16:3e:61:7f:fb","network":"app","port":null}],"key_name":null,"metadata":{"role":"web"},"name":"web-3","networks":["app"],"project":"shop","protect":false,"security_groups":["web"],"tags":[],"user_data":"sha256:88c95955b024402aa9572b663f7eeb134f01343bb92af27b50e97e72b22c565f"}', NULL);
INSERT INTO public.topoplan_changes VALUES (3, 1, 'server.web[1]', 'update', NULL, NULL, '{"flavor":"m1.large"}', '{"flavor":"m1.small"}');
INSERT INTO public.topoplan_changes VALUES (3, 2, 'server.web[2]', 'update', NULL, NULL, '{"flavor":"m1.large"}', '{"flavor":"m1.small"}');
INSERT INTO public.topoplan_changes VALUES (3, 3, 'server.db', 'replace', NULL, '--replace asks for it', '{}', '{}');
INSERT INTO public.topoplan_changes VALUES (4, 0, 'server.timer', 'create', NULL, NULL, NULL, '{"addresses":["10.0.1.5","2001:db8:0:1::5"],"availability_zone":null,"description":"","flavor":"m1.tiny","image":"debian-11","interfaces":[{"fixed_ips":[{"ip_address":"10.0.1.5","subnet":"auto_v4[batch]"},{"ip_address":"2001:db8:0:1::5","subnet":"auto_v6[batch]"}],"mac_address":"fa:16:3e:73:19:ea","network":"auto[batch]","port":null}],"key_name":null,"metadata":{},"name":"timer","networks":["auto[batch]"],"project":"batch","protect":false,"security_groups":["default"],"tags":[],"user_data":null}');
INSERT INTO public.topoplan_changes VALUES (5, 0, 'server.cron', 'update', 'server.timer', NULL, '{"name":"timer"}', '{"name":"cron"}');
INSERT INTO public.topoplan_claims VALUES ('segment vxlan:', '\x00000000000000000000000000001388', '\x00000000000000000000000000001388', '[automatic]/network.auto[batch]', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip platform/subnet.transit', '\x000000000000000000000000c6336403', '\x000000000000000000000000c6336403', '[automatic]/router.auto[batch]', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip [automatic]/subnet.auto_v4[batch]', '\x0000000000000000000000000a000101', '\x0000000000000000000000000a000101', '[automatic]/router.auto[batch]', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip [automatic]/subnet.auto_v6[batch]', '\x20010db8000000010000000000000001', '\x20010db8000000010000000000000001', '[automatic]/router.auto[batch]', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('cidr4 [automatic]/network.auto[batch]', '\x0000000000000000000000000a000100', '\x0000000000000000000000000a0001ff', '[automatic]/subnet.auto_v4[batch]', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('prefix4 platform/subnet_pool.v4', '\x0000000000000000000000000a000100', '\x0000000000000000000000000a0001ff', '[automatic]/subnet.auto_v4[batch]', NULL, '2026-12-25T09:42:09.382Z');
INSERT INTO public.topoplan_claims VALUES ('ip [automatic]/subnet.auto_v4[batch]', '\x0000000000000000000000000a000102', '\x0000000000000000000000000a000102', '[automatic]/subnet.auto_v4[batch]', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip [automatic]/subnet.auto_v4[batch]', '\x0000000000000000000000000a000103', '\x0000000000000000000000000a000103', '[automatic]/subnet.auto_v4[batch]', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('cidr6 [automatic]/network.auto[batch]', '\x20010db8000000010000000000000000', '\x20010db800000001ffffffffffffffff', '[automatic]/subnet.auto_v6[batch]', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('prefix6 platform/subnet_pool.v6', '\x20010db8000000010000000000000000', '\x20010db800000001ffffffffffffffff', '[automatic]/subnet.auto_v6[batch]', NULL, '2026-12-25T09:42:09.382Z');
INSERT INTO public.topoplan_claims VALUES ('ip [automatic]/subnet.auto_v6[batch]', '\x20010db8000000010000000000000002', '\x20010db8000000010000000000000002', '[automatic]/subnet.auto_v6[batch]', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip [automatic]/subnet.auto_v6[batch]', '\x20010db8000000010000000000000003', '\x20010db8000000010000000000000003', '[automatic]/subnet.auto_v6[batch]', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip [automatic]/subnet.auto_v4[batch]', '\x0000000000000000000000000a000105', '\x0000000000000000000000000a000105', 'legacy/server.timer', 'legacy', '2026-12-25T09:42:06.959Z');
INSERT INTO public.topoplan_claims VALUES ('ip [automatic]/subnet.auto_v6[batch]', '\x20010db8000000010000000000000005', '\x20010db8000000010000000000000005', 'legacy/server.timer', 'legacy', '2026-12-25T09:42:06.959Z');
INSERT INTO public.topoplan_claims VALUES ('mac [automatic]/network.auto[batch]', '\x00000000000000000000fa163e7319ea', '\x00000000000000000000fa163e7319ea', 'legacy/server.timer', 'legacy', '2026-12-25T09:42:06.959Z');
INSERT INTO public.topoplan_claims VALUES ('default external network', '\x00000000000000000000000000000000', '\x00000000000000000000000000000000', 'platform/network.public', NULL, '2026-12-25T09:42:09.382Z');
INSERT INTO public.topoplan_claims VALUES ('segment flat:public', '\x00000000000000000000000000000000', '\x00000000000000000000000000000000', 'platform/network.public', NULL, '2026-12-25T09:42:06.353Z');
INSERT INTO public.topoplan_claims VALUES ('ip platform/subnet.transit', '\x000000000000000000000000c6336402', '\x000000000000000000000000c6336402', 'platform/router.edge', NULL, '2026-12-25T09:42:06.353Z');
INSERT INTO public.topoplan_claims VALUES ('range vlan:physnet1', '\x00000000000000000000000000000064', '\x0000000000000000000000000000006d', 'platform/segment_range.shop', NULL, '2026-12-25T09:42:09.382Z');
INSERT INTO public.topoplan_claims VALUES ('cidr4 platform/network.public', '\x000000000000000000000000cb007100', '\x000000000000000000000000cb00713f', 'platform/subnet.public', NULL, '2026-12-25T09:42:06.353Z');
INSERT INTO public.topoplan_claims VALUES ('cidr4 platform/network.public', '\x000000000000000000000000c6336400', '\x000000000000000000000000c63364ff', 'platform/subnet.transit', NULL, '2026-12-25T09:42:06.353Z');
INSERT INTO public.topoplan_claims VALUES ('default IPv4 pool', '\x00000000000000000000000000000000', '\x00000000000000000000000000000000', 'platform/subnet_pool.v4', NULL, '2026-12-25T09:42:09.382Z');
INSERT INTO public.topoplan_claims VALUES ('default IPv6 pool', '\x00000000000000000000000000000000', '\x00000000000000000000000000000000', 'platform/subnet_pool.v6', NULL, '2026-12-25T09:42:09.382Z');
INSERT INTO public.topoplan_claims VALUES ('ip platform/subnet.public', '\x000000000000000000000000cb007102', '\x000000000000000000000000cb007102', 'shop/floating_ip.www', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('association platform/network.public shop/subnet.app', '\x0000000000000000000000000a000004', '\x0000000000000000000000000a000004', 'shop/floating_ip.www', 'shop', '2026-12-25T09:42:09.382Z');
INSERT INTO public.topoplan_claims VALUES ('segment vlan:physnet1', '\x00000000000000000000000000000064', '\x00000000000000000000000000000064', 'shop/network.app', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip shop/subnet.app', '\x0000000000000000000000000a000064', '\x0000000000000000000000000a000064', 'shop/port.db', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip shop/subnet.app6', '\x20010db800000000f8163efffeb8becc', '\x20010db800000000f8163efffeb8becc', 'shop/port.db', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('mac shop/network.app', '\x00000000000000000000fa163eb8becc', '\x00000000000000000000fa163eb8becc', 'shop/port.db', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('port shop/port.db', '\x00000000000000000000000000000000', '\x00000000000000000000000000000000', 'shop/server.db', 'shop', '2026-12-25T09:42:09.382Z');
INSERT INTO public.topoplan_claims VALUES ('ip [automatic]/subnet.auto_v4[batch]', '\x0000000000000000000000000a000104', '\x0000000000000000000000000a000104', 'shop/server.job', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip [automatic]/subnet.auto_v6[batch]', '\x20010db8000000010000000000000004', '\x20010db8000000010000000000000004', 'shop/server.job', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('mac [automatic]/network.auto[batch]', '\x00000000000000000000fa163ea17664', '\x00000000000000000000fa163ea17664', 'shop/server.job', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip shop/subnet.app', '\x0000000000000000000000000a000004', '\x0000000000000000000000000a000004', 'shop/server.web[1]', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip shop/subnet.app6', '\x20010db800000000f8163efffe25665c', '\x20010db800000000f8163efffe25665c', 'shop/server.web[1]', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('mac shop/network.app', '\x00000000000000000000fa163e25665c', '\x00000000000000000000fa163e25665c', 'shop/server.web[1]', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip shop/subnet.app', '\x0000000000000000000000000a000005', '\x0000000000000000000000000a000005', 'shop/server.web[2]', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip shop/subnet.app6', '\x20010db800000000f8163efffe811428', '\x20010db800000000f8163efffe811428', 'shop/server.web[2]', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('mac shop/network.app', '\x00000000000000000000fa163e811428', '\x00000000000000000000fa163e811428', 'shop/server.web[2]', 'shop', '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('cidr4 shop/network.app', '\x0000000000000000000000000a000000', '\x0000000000000000000000000a0000ff', 'shop/subnet.app', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('prefix4 platform/subnet_pool.v4', '\x0000000000000000000000000a000000', '\x0000000000000000000000000a0000ff', 'shop/subnet.app', NULL, '2026-12-25T09:42:09.382Z');
INSERT INTO public.topoplan_claims VALUES ('ip shop/subnet.app', '\x0000000000000000000000000a000002', '\x0000000000000000000000000a000002', 'shop/subnet.app', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip shop/subnet.app', '\x0000000000000000000000000a000003', '\x0000000000000000000000000a000003', 'shop/subnet.app', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('ip shop/subnet.app', '\x0000000000000000000000000a000001', '\x0000000000000000000000000a000001', 'shop/subnet.app', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('cidr6 shop/network.app', '\x20010db8000000000000000000000000', '\x20010db800000000ffffffffffffffff', 'shop/subnet.app6', NULL, '2026-12-25T09:42:06.497Z');
INSERT INTO public.topoplan_claims VALUES ('prefix6 platform/subnet_pool.v6', '\x20010db8000000000000000000000000', '\x20010db800000000ffffffffffffffff', 'shop/subnet.app6', NULL, '2026-12-25T09:42:09.382Z');
INSERT INTO public.topoplan_ledger VALUES ('67994fed2d9ea32852ab1d50c3719f0e', 5);
INSERT INTO public.topoplan_released VALUES ('ip [automatic]/subnet.auto_v4[batch]', '\x0000000000000000000000000a000105', '\x0000000000000000000000000a000105', 'legacy', 'server.timer', '2026-12-25T09:42:06.783Z', '2026-12-25T09:42:06.959Z');
INSERT INTO public.topoplan_released VALUES ('ip [automatic]/subnet.auto_v6[batch]', '\x20010db8000000010000000000000005', '\x20010db8000000010000000000000005', 'legacy', 'server.timer', '2026-12-25T09:42:06.783Z', '2026-12-25T09:42:06.959Z');
INSERT INTO public.topoplan_released VALUES ('ip shop/subnet.app', '\x0000000000000000000000000a000006', '\x0000000000000000000000000a000006', 'shop', 'server.web[3]', '2026-12-25T09:42:06.497Z', '2026-12-25T09:42:06.651Z');
INSERT INTO public.topoplan_released VALUES ('ip shop/subnet.app6', '\x20010db800000000f8163efffe617ffb', '\x20010db800000000f8163efffe617ffb', 'shop', 'server.web[3]', '2026-12-25T09:42:06.497Z', '2026-12-25T09:42:06.651Z');
INSERT INTO public.topoplan_released VALUES ('mac [automatic]/network.auto[batch]', '\x00000000000000000000fa163e7319ea', '\x00000000000000000000fa163e7319ea', 'legacy', 'server.timer', '2026-12-25T09:42:06.783Z', '2026-12-25T09:42:06.959Z');
INSERT INTO public.topoplan_released VALUES ('mac shop/network.app', '\x00000000000000000000fa163e617ffb', '\x00000000000000000000fa163e617ffb', 'shop', 'server.web[3]', '2026-12-25T09:42:06.497Z', '2026-12-25T09:42:06.651Z');
INSERT INTO public.topoplan_resources VALUES ('[automatic]/network.auto[batch]', '[automatic]', 'network', 'auto[batch]', '{"name":"auto_allocated_network","project":"batch","network_type":"vxlan","physical_network":null,"segmentation_id":5000,"mtu":8950,"shared":false,"external":false,"is_default":false,"port_security_enabled":true,"description":"","tags":[],"protect":false}', NULL, 'auto_allocated_network');
INSERT INTO public.topoplan_resources VALUES ('[automatic]/router.auto[batch]', '[automatic]', 'router', 'auto[batch]', '{"name":"auto_allocated_router","project":"batch","external_network":"platform/network.public","external_fixed_ips":[{"subnet":"platform/subnet.transit","ip_address":"198.51.100.3"}],"enable_snat":true,"subnets":["[automatic]/subnet.auto_v4[batch]","[automatic]/subnet.auto_v6[batch]"],"interface_ips":[{"subnet":"[automatic]/subnet.auto_v4[batch]","ip_address":"10.0.1.1"},{"subnet":"[automatic]/subnet.auto_v6[batch]","ip_address":"2001:db8:0:1::1"}],"description":"","tags":[],"protect":false}', NULL, 'auto_allocated_router');
INSERT INTO public.topoplan_resources VALUES ('[automatic]/subnet.auto_v4[batch]', '[automatic]', 'subnet', 'auto_v4[batch]', '{"name":"auto_allocated_subnet_v4","project":"batch","network":"[automatic]/network.auto[batch]","cidr":"10.0.1.0/24","subnet_pool":"platform/subnet_pool.v4","prefixlen":24,"ip_version":4,"gateway_ip":"10.0.1.1","allocation_pools":[{"start":"10.0.1.2","end":"10.0.1.254"}],"enable_dhcp":true,"dhcp_addresses":["10.0.1.2","10.0.1.3"],"dns_nameservers":[],"host_routes":[],"service_types":[],"ipv6_address_mode":null,"ipv6_ra_mode":null,"router":null,"description":"","tags":[],"protect":false}', NULL, 'auto_allocated_subnet_v4');
INSERT INTO public.topoplan_resources VALUES ('[automatic]/subnet.auto_v6[batch]', '[automatic]', 'subnet', 'auto_v6[batch]', '{"name":"auto_allocated_subnet_v6","project":"batch","network":"[automatic]/network.auto[batch]","cidr":"2001:db8:0:1::/64","subnet_pool":"platform/subnet_pool.v6","prefixlen":64,"ip_version":6,"gateway_ip":"2001:db8:0:1::1","allocation_pools":[{"start":"2001:db8:0:1::2","end":"2001:db8:0:1:ffff:ffff:ffff:ffff"}],"enable_dhcp":true,"dhcp_addresses":["2001:db8:0:1::2","2001:db8:0:1::3"],"dns_nameservers":[],"host_routes":[],"service_types":[],"ipv6_address_mode":null,"ipv6_ra_mode":null,"router":null,"description":"","tags":[],"protect":false}', NULL, 'auto_allocated_subnet_v6');
INSERT INTO public.topoplan_resources VALUES ('legacy/server.timer', 'legacy', 'server', 'cron', '{"name":"cron","project":"batch","image":"debian-11","flavor":"m1.tiny","interfaces":[{"network":"[automatic]/network.auto[batch]","port":null,"mac_address":"fa:16:3e:73:19:ea","fixed_ips":[{"subnet":"[automatic]/subnet.auto_v4[batch]","ip_address":"10.0.1.5"},{"subnet":"[automatic]/subnet.auto_v6[batch]","ip_address":"2001:db8:0:1::5"}]}],"key_name":null,"user_data":null,"availability_zone":null,"metadata":{},"security_groups":["default"],"description":"","tags":[],"protect":false}', NULL, 'cron');
INSERT INTO public.topoplan_resources VALUES ('platform/network.public', 'platform', 'network', 'public', '{"name":"public","project":"admin","network_type":"flat","physical_network":"public","segmentation_id":null,"mtu":9000,"shared":false,"external":true,"is_default":true,"port_security_enabled":true,"description":"","tags":[],"protect":true}', NULL, 'public');
INSERT INTO public.topoplan_resources VALUES ('platform/router.edge', 'platform', 'router', 'edge', '{"name":"edge","project":"shop","external_network":"platform/network.public","external_fixed_ips":[{"subnet":"platform/subnet.transit","ip_address":"198.51.100.2"}],"enable_snat":true,"subnets":[],"interface_ips":[],"description":"","tags":[],"protect":false}', NULL, 'edge');
INSERT INTO public.topoplan_resources VALUES ('platform/segment_range.shop', 'platform', 'segment_range', 'shop', '{"name":"shop","project":"shop","network_type":"vlan","physical_network":"physnet1","minimum":100,"maximum":109,"shared":false,"description":"","tags":[],"protect":false}', NULL, 'shop');
INSERT INTO public.topoplan_resources VALUES ('platform/subnet.public', 'platform', 'subnet', 'public', '{"name":"public","project":"admin","network":"platform/network.public","cidr":"203.0.113.0/26","subnet_pool":null,"prefixlen":26,"ip_version":4,"gateway_ip":"203.0.113.1","allocation_pools":[{"start":"203.0.113.2","end":"203.0.113.62"}],"enable_dhcp":false,"dhcp_addresses":[],"dns_nameservers":[],"host_routes":[],"service_types":["network:floatingip"],"ipv6_address_mode":null,"ipv6_ra_mode":null,"router":null,"description":"","tags":[],"protect":false}', NULL, 'public');
INSERT INTO public.topoplan_resources VALUES ('platform/subnet.transit', 'platform', 'subnet', 'transit', '{"name":"transit","project":"admin","network":"platform/network.public","cidr":"198.51.100.0/24","subnet_pool":null,"prefixlen":24,"ip_version":4,"gateway_ip":"198.51.100.1","allocation_pools":[{"start":"198.51.100.2","end":"198.51.100.254"}],"enable_dhcp":false,"dhcp_addresses":[],"dns_nameservers":[],"host_routes":[],"service_types":["network:router_gateway"],"ipv6_address_mode":null,"ipv6_ra_mode":null,"router":null,"description":"","tags":[],"protect":false}', NULL, 'transit');
INSERT INTO public.topoplan_resources VALUES ('platform/subnet_pool.v4', 'platform', 'subnet_pool', 'v4', '{"name":"v4","project":"admin","prefixes":["10.0.0.0/16"],"ip_version":4,"default_prefixlen":24,"min_prefixlen":8,"max_prefixlen":32,"default_quota":4096,"shared":true,"is_default":true,"description":"","tags":[],"protect":false}', NULL, 'v4');
INSERT INTO public.topoplan_resources VALUES ('platform/subnet_pool.v6', 'platform', 'subnet_pool', 'v6', '{"name":"v6","project":"admin","prefixes":["2001:db8::/48"],"ip_version":6,"default_prefixlen":64,"min_prefixlen":64,"max_prefixlen":128,"default_quota":null,"shared":true,"is_default":true,"description":"","tags":[],"protect":false}', NULL, 'v6');
INSERT INTO public.topoplan_resources VALUES ('shop/floating_ip.www', 'shop', 'floating_ip', 'www', '{"name":"www","project":"shop","network":"platform/network.public","subnet":"platform/subnet.public","floating_ip_address":"203.0.113.2","server":"shop/server.web[1]","port":null,"fixed_ip_address":"10.0.0.4","fixed_subnet":"shop/subnet.app","router":"platform/router.edge","description":"","tags":[],"protect":false}', NULL, 'www');
INSERT INTO public.topoplan_resources VALUES ('shop/network.app', 'shop', 'network', 'app', '{"name":"app","project":"shop","network_type":"vlan","physical_network":"physnet1","segmentation_id":100,"mtu":9000,"shared":false,"external":false,"is_default":false,"port_security_enabled":true,"description":"Läden & 店","tags":["blue","green"],"protect":false}', NULL, 'app');
INSERT INTO public.topoplan_resources VALUES ('shop/port.db', 'shop', 'port', 'db', '{"name":"db","project":"shop","network":"shop/network.app","fixed_ips":[{"subnet":"shop/subnet.app","ip_address":"10.0.0.100"},{"subnet":"shop/subnet.app6","ip_address":"2001:db8::f816:3eff:feb8:becc"}],"mac_address":"fa:16:3e:b8:be:cc","device_owner":"","security_groups":["default"],"allowed_address_pairs":[{"ip_address":"10.0.0.101","mac_address":null}],"port_security_enabled":true,"description":"","tags":[],"protect":false}', NULL, 'db');
INSERT INTO public.topoplan_resources VALUES ('shop/security_group.web', 'shop', 'security_group', 'web', '{"name":"web","project":"shop","rules":[{"direction":"ingress","ethertype":"IPv4","protocol":null,"port_range_min":null,"port_range_max":null,"remote_ip_prefix":null,"remote_group":"shop/security_group.web"},{"direction":"ingress","ethertype":"IPv4","protocol":"tcp","port_range_min":443,"port_range_max":443,"remote_ip_prefix":"0.0.0.0/0","remote_group":null}],"default_egress":true,"description":"","tags":[],"protect":false}', NULL, 'web');
INSERT INTO public.topoplan_resources VALUES ('shop/server.db', 'shop', 'server', 'db', '{"name":"db","project":"shop","image":"debian-12","flavor":"m1.large","interfaces":[{"network":"shop/network.app","port":"shop/port.db","mac_address":"fa:16:3e:b8:be:cc","fixed_ips":[{"subnet":"shop/subnet.app","ip_address":"10.0.0.100"},{"subnet":"shop/subnet.app6","ip_address":"2001:db8::f816:3eff:feb8:becc"}]}],"key_name":null,"user_data":null,"availability_zone":null,"metadata":{},"security_groups":["default"],"description":"","tags":[],"protect":false}', NULL, 'db');
INSERT INTO public.topoplan_resources VALUES ('shop/server.job', 'shop', 'server', 'job', '{"name":"job","project":"batch","image":"debian-12","flavor":"m1.small","interfaces":[{"network":"[automatic]/network.auto[batch]","port":null,"mac_address":"fa:16:3e:a1:76:64","fixed_ips":[{"subnet":"[automatic]/subnet.auto_v4[batch]","ip_address":"10.0.1.4"},{"subnet":"[automatic]/subnet.auto_v6[batch]","ip_address":"2001:db8:0:1::4"}]}],"key_name":null,"user_data":null,"availability_zone":null,"metadata":{},"security_groups":["default"],"description":"","tags":[],"protect":false}', NULL, 'job');
INSERT INTO public.topoplan_resources VALUES ('shop/server.web[1]', 'shop', 'server', 'web[1]', '{"name":"web-1","project":"shop","image":"debian-12","flavor":"m1.small","interfaces":[{"network":"shop/network.app","port":null,"mac_address":"fa:16:3e:25:66:5c","fixed_ips":[{"subnet":"shop/subnet.app","ip_address":"10.0.0.4"},{"subnet":"shop/subnet.app6","ip_address":"2001:db8::f816:3eff:fe25:665c"}]}],"key_name":null,"user_data":"sha256:88c95955b024402aa9572b663f7eeb134f01343bb92af27b50e97e72b22c565f","availability_zone":null,"metadata":{"role":"web"},"security_groups":["shop/security_group.web"],"description":"","tags":[],"protect":false}', NULL, 'web-1');
INSERT INTO public.topoplan_resources VALUES ('shop/server.web[2]', 'shop', 'server', 'web[2]', '{"name":"web-2","project":"shop","image":"debian-12","flavor":"m1.small","interfaces":[{"network":"shop/network.app","port":null,"mac_address":"fa:16:3e:81:14:28","fixed_ips":[{"subnet":"shop/subnet.app","ip_address":"10.0.0.5"},{"subnet":"shop/subnet.app6","ip_address":"2001:db8::f816:3eff:fe81:1428"}]}],"key_name":null,"user_data":"sha256:88c95955b024402aa9572b663f7eeb134f01343bb92af27b50e97e72b22c565f","availability_zone":null,"metadata":{"role":"web"},"security_groups":["shop/security_group.web"],"description":"","tags":[],"protect":false}', NULL, 'web-2');
INSERT INTO public.topoplan_resources VALUES ('shop/subnet.app', 'shop', 'subnet', 'app', '{"name":"app","project":"shop","network":"shop/network.app","cidr":"10.0.0.0/24","subnet_pool":"platform/subnet_pool.v4","prefixlen":24,"ip_version":4,"gateway_ip":"10.0.0.1","allocation_pools":[{"start":"10.0.0.2","end":"10.0.0.254"}],"enable_dhcp":true,"dhcp_addresses":["10.0.0.2","10.0.0.3"],"dns_nameservers":["192.0.2.53","192.0.2.5"],"host_routes":[{"destination":"192.0.2.0/24","nexthop":"10.0.0.250"}],"service_types":[],"ipv6_address_mode":null,"ipv6_ra_mode":null,"router":"platform/router.edge","description":"","tags":[],"protect":false}', NULL, 'app');
INSERT INTO public.topoplan_resources VALUES ('shop/subnet.app6', 'shop', 'subnet', 'app6', '{"name":"app6","project":"shop","network":"shop/network.app","cidr":"2001:db8::/64","subnet_pool":"platform/subnet_pool.v6","prefixlen":64,"ip_version":6,"gateway_ip":"2001:db8::1","allocation_pools":[{"start":"2001:db8::2","end":"2001:db8::ffff:ffff:ffff:ffff"}],"enable_dhcp":true,"dhcp_addresses":[],"dns_nameservers":[],"host_routes":[],"service_types":[],"ipv6_address_mode":"slaac","ipv6_ra_mode":"slaac","router":null,"description":"","tags":[],"protect":false}', NULL, 'app6');
INSERT INTO public.topoplan_revision VALUES ('0001');
INSERT INTO public.topoplan_stacks VALUES ('legacy', 2, '1.0', '{"provider":"local"}', NULL, '{}', NULL);
INSERT INTO public.topoplan_stacks VALUES ('platform', 1, '1.1', '{"provider":"local"}', '{"project_network_types":["vxlan","vlan"],"physical_networks":null,"flat_networks":null,"default_ranges":[{"network_type":"vxlan","physical_network":null,"minimum":5000,"maximum":5099}],"mtu":9000,"path_mtu":null,"physical_network_mtus":{},"geneve_header_size":30,"dhcp_addresses":2,"ipam":"sequential"}', '{}', NULL);
INSERT INTO public.topoplan_stacks VALUES ('shop', 2, '1.1', '{"provider":"local"}', NULL, '{"platform/network.public":"outside","platform/router.edge":"edge","platform/subnet_pool.v4":"v4","platform/subnet_pool.v6":"v6"}', NULL);
INSERT INTO public.topoplan_uses VALUES ('[automatic]/subnet.auto_v6[batch]', 'legacy/server.timer', 'legacy');
INSERT INTO public.topoplan_uses VALUES ('[automatic]/subnet.auto_v4[batch]', 'legacy/server.timer', 'legacy');
INSERT INTO public.topoplan_uses VALUES ('[automatic]/network.auto[batch]', 'legacy/server.timer', 'legacy');
INSERT INTO public.topoplan_uses VALUES ('platform/network.public', 'shop/floating_ip.www', 'shop');
INSERT INTO public.topoplan_uses VALUES ('platform/subnet.public', 'shop/floating_ip.www', 'shop');
INSERT INTO public.topoplan_uses VALUES ('platform/router.edge', 'shop/floating_ip.www', 'shop');
INSERT INTO public.topoplan_uses VALUES ('[automatic]/subnet.auto_v6[batch]', 'shop/server.job', 'shop');
INSERT INTO public.topoplan_uses VALUES ('[automatic]/subnet.auto_v4[batch]', 'shop/server.job', 'shop');
INSERT INTO public.topoplan_uses VALUES ('[automatic]/network.auto[batch]', 'shop/server.job', 'shop');
ALTER TABLE ONLY public.topoplan_applies
    ADD CONSTRAINT topoplan_applies_pk PRIMARY KEY (number);
ALTER TABLE ONLY public.topoplan_changes
    ADD CONSTRAINT topoplan_changes_pk PRIMARY KEY (apply, "position");
ALTER TABLE ONLY public.topoplan_claims
    ADD CONSTRAINT topoplan_claims_pk PRIMARY KEY (space, low);
ALTER TABLE ONLY public.topoplan_leases
    ADD CONSTRAINT topoplan_leases_pk PRIMARY KEY (stack);
ALTER TABLE ONLY public.topoplan_ledger
    ADD CONSTRAINT topoplan_ledger_pk PRIMARY KEY (identity);
ALTER TABLE ONLY public.topoplan_pending
    ADD CONSTRAINT topoplan_pending_pk PRIMARY KEY (stack);
ALTER TABLE ONLY public.topoplan_resources
    ADD CONSTRAINT topoplan_resources_address UNIQUE (stack, kind, key);
ALTER TABLE ONLY public.topoplan_resources
    ADD CONSTRAINT topoplan_resources_pk PRIMARY KEY (id);
ALTER TABLE ONLY public.topoplan_revision
    ADD CONSTRAINT topoplan_revision_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.topoplan_stacks
    ADD CONSTRAINT topoplan_stacks_pk PRIMARY KEY (name);
ALTER TABLE ONLY public.topoplan_uses
    ADD CONSTRAINT topoplan_uses_pk PRIMARY KEY (target, holder);
CREATE INDEX topoplan_claims_holder ON public.topoplan_claims USING btree (holder);
CREATE INDEX topoplan_resources_name ON public.topoplan_resources USING btree (kind, name);
CREATE UNIQUE INDEX topoplan_stacks_one_site ON public.topoplan_stacks USING btree (((site IS NOT NULL))) WHERE (site IS NOT NULL);
CREATE INDEX topoplan_uses_holder ON public.topoplan_uses USING btree (holder);
CREATE TRIGGER topoplan_claims_disjoint AFTER INSERT ON public.topoplan_claims FOR EACH ROW WHEN ((new.crowd IS NULL)) EXECUTE FUNCTION public.topoplan_refuse_overlap();
