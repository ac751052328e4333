"""Times the actions of the kernel's web page in headless Chromium, layout included."""

from __future__ import annotations

import html
import re
import subprocess
import tempfile
from pathlib import Path

import inputs
from measure import PADLENS

PROBE = """<script>
const times = [];
function time(name, action) {
  const start = performance.now();
  action();
  document.body.getBoundingClientRect();
  times.push(`${name}: ${Math.round(performance.now() - start)} ms`);
}
times.push(`loading: ${Math.round(performance.now())} ms`);
for (const words of ["s", "sk_buff", "struct task_struct", ""]) {
  time(`searching for "${words}"`, () => Object.assign(byId("search"), {value: words}).oninput());
}
for (const key of ["name", "size"]) {
  time(`sorting by ${key}`, () => document.querySelector(`[data-key=${key}]`).click());
}
time("showing more", () => byId("more").click());
for (const type of data.types.toSorted((a, b) => b.rows.length - a.rows.length).slice(0, 3)) {
  time(`opening ${type.name}, with ${type.rows.split(";").length} rows`, () => go(type, false));
}
document.body.dataset.times = times.join("\\n");
</script></body>"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "page.html"
        text = subprocess.check_output([PADLENS, "scan", inputs.vmlinux(), "--html"], text=True)
        page.write_text(text.replace("</body>", PROBE))
        flags = ["--headless", "--disable-gpu", "--no-sandbox", f"--user-data-dir={folder}/profile"]
        flags += ["--window-size=1500,1000", "--dump-dom", page.as_uri()]
        dom = subprocess.run(
            ["chromium", *flags], capture_output=True, text=True, check=True
        ).stdout
    print(html.unescape(re.findall(r'data-times="([^"]*)"', dom)[0]))


if __name__ == "__main__":
    main()
