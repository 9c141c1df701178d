# SPDX-License-Identifier: MIT
"""Stands in for generic-device-plugin, which Debian lacks. It takes the manifest's arguments, and
offers the device to the kubelet through version v1beta1 of the device plugin API."""
import argparse
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import yaml

FOLDER = "/var/lib/kubelet/device-plugins"
SOCKET = f"{FOLDER}/stand-in.sock"

parser = argparse.ArgumentParser()
parser.add_argument("--domain")
parser.add_argument("--device", type=yaml.safe_load)
options = parser.parse_args()
(group,) = options.device["groups"]


def message(*values):
    """A protocol buffer with these strings as its fields, numbered from 1."""
    return b"".join(field(number, value.encode()) for number, value in enumerate(values, 1))


def field(number, data):
    return bytes([number << 3 | 2, len(data) & 127 | 128, len(data) >> 7]) + data


def list_and_watch(request, context):
    yield b"".join(field(1, message(str(n), "Healthy")) for n in range(group["count"]))
    threading.Event().wait()


def allocate(request, context):
    return field(1, b"".join(field(3, message(node["path"], node["path"], node["permissions"]))
                             for node in group["paths"]))


while not all(os.path.exists(node["path"]) for node in group["paths"]):
    time.sleep(1)
server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler(
    "v1beta1.DevicePlugin", {
        "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda *_: b""),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
        "Allocate": grpc.unary_unary_rpc_method_handler(allocate)})])
server.add_insecure_port(f"unix:{SOCKET}")
server.start()
kubelet = grpc.insecure_channel(f"unix:{FOLDER}/kubelet.sock",
                                [("grpc.default_authority", "localhost")])
kubelet.unary_unary("/v1beta1.Registration/Register")(
    message("v1beta1", os.path.basename(SOCKET), f"{options.domain}/{options.device['name']}"))
server.wait_for_termination()
