"""Endless text of each kind that fills a context, in pieces of about a given length."""

import argparse
import base64
import inspect
import random
from itertools import count, cycle
from pydoc_data.topics import topics

_NAMES = ["anchor", "basket", "copper", "delta", "ember", "fabric", "garnet", "harbor", "indigo"]
_CHINESE = [
    "购物车的总价应当精确到分，但浮点数相加时会积累误差，所以我们改用十进制数来保存金额。",
    "昨天夜里服务器突然停止响应，值班的同事查看日志以后，发现是磁盘空间已经用完了。",
    "这个函数先读取配置文件，再逐行检查其中的格式；如果遇到无法识别的内容，就给出警告并继续。",
    "秋天的山谷里雾气很重，村民们挑着担子沿着石板路慢慢往集市走去，远处传来几声犬吠。",
    "请在提交之前运行全部测试，并且把修改的原因写清楚，方便以后维护的人理解。",
]


def code(chance):
    return cycle(inspect.getsource(argparse).splitlines(keepends=True))


def prose(chance):
    return cycle("".join(topics.values()).splitlines(keepends=True))


def numbers_csv(chance):
    for row in count():
        day = f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
        yield f"{row},{day},{chance.randrange(10**5)},{chance.uniform(0, 999):.2f}\n"


def names_csv(chance):
    for row in count():
        first, last, item = chance.sample(_NAMES, 3)
        yield f"{row},{first.title()} {last.title()},{first}@example.com,{item},{row % 97}.50\n"


def npm_lock(chance):
    while True:
        name, version = "-".join(chance.sample(_NAMES, 2)), f"1.{chance.randrange(30)}.0"
        digest = base64.b64encode(chance.randbytes(64)).decode()
        yield (
            f'    "node_modules/{name}": {{\n      "version": "{version}",\n'
            f'      "resolved": "https://example.com/{name}/-/{name}-{version}.tgz",\n'
            f'      "integrity": "sha512-{digest}",\n      "license": "MIT"\n    }},\n'
        )


def cargo_lock(chance):
    while True:
        yield (
            f'[[package]]\nname = "{chance.choice(_NAMES)}"\n'
            f'version = "0.{chance.randrange(30)}.1"\n'
            f'checksum = "{chance.randbytes(32).hex()}"\n\n'
        )


def chinese(chance):
    while True:
        yield "".join(chance.sample(_CHINESE, 3)) + "\n"


KINDS = (code, prose, numbers_csv, names_csv, npm_lock, cargo_lock, chinese)


def pieces(kind, length):
    piece = ""
    for line in kind(random.Random(0)):
        piece += line
        if len(piece) >= length:
            yield piece
            piece = ""
