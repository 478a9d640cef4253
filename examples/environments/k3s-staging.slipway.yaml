# A staging copy of the minimal cluster. Its edge worker is in the DMZ's VLAN.
extends: ../k3s-minimal.slipway.yaml
name: staging
network:
  addresses: 192.0.2.160-192.0.2.169/24
networks:
  dmz:
    vlan: 30
    addresses: 203.0.113.10-203.0.113.19/24
    gateway: 203.0.113.1
api: null
controlPlane:
  count: 1
workers:
  edge:
    count: 1
    network: dmz
