"""Two builds of a small C program. In the head, three functions do more."""

import subprocess

from tests.support.builds import entry, tar_of

BASE, HEAD = "a" * 40, "b" * 40
SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

volatile long sink;
long scale = 1;

void steady(void) { for (long i = 0; i < 300000; i++) sink += i; }
void parse_input(void) { for (long i = 0; i < scale * (SLOW ? 150000 : 50000); i++) sink += i; }
void tiny(void) { if (SLOW) sink = 1; }
void *build_index(void) { return malloc(SLOW ? 900000 : 100000); }

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "";
    printf("mode <%s> of %d\n", mode, count - 1);
    if (!strcmp(mode, "long") || !strcmp(mode, "crash")) scale = 500;
    if (SLOW && !strcmp(mode, "fail")) { puts("out of cheese"); return 3; }
    if (SLOW && !strcmp(mode, "crash")) abort();
    steady();
    if (!strcmp(mode, "fork") && fork()) { wait(NULL); return 0; }
    parse_input();
    tiny();
    free(build_index());
    return 0;
}
"""


def compile_builds(folder):
    """Compile each build in its own folder, and pack it into a tar file beside that."""
    for slow, commit in enumerate((BASE, HEAD)):
        build = folder / commit
        build.mkdir()
        (build / "bench.c").write_text(SOURCE)
        subprocess.run(
            ["cc", "-g", f"-DSLOW={slow}", "bench.c", "-o", "bench"], cwd=build, check=True
        )
        program = entry(f"app-{commit}/bench", (build / "bench").read_bytes(), mode=0o755)
        (folder / f"{commit}.tar").write_bytes(tar_of(program))
    return folder
