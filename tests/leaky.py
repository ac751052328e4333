"""What several tests of `leaks` start from."""

import json

from support import padlens

PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
struct Packet { char kind; long value; };
"""
LEAKY = (
    PRELUDE
    + """
int main(void) {
    struct Packet packet;
    packet.kind = 'k';
    packet.value = -2;
    for (int i = 0; i < 3; i++)
        write(1, &packet, sizeof packet);
    return 0;
}"""
)


def leaks(folder, *words, status, **options):
    path = folder / "report.json"
    result = padlens(
        "leaks", "--json", "--output", path, *words, status=status, cwd=folder, **options
    )
    return json.loads(path.read_text()), result
