// Programs that push their calls through libsextant, which lies beside the program under test.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { Home, example, exampleSymbols, program, root } from './sextant.mjs';

const skip = process.env.SEXTANT_SANITIZE && 'a plain program cannot load a sanitized library';

function prepare() {
  const home = new Home();
  fs.mkdirSync(home.path('build'));
  for (const name of ['examples', 'include']) {
    fs.symlinkSync(path.join(root, name), home.path(name));
  }
  for (const name of ['libsextant.so', 'libsextant.so.0']) {
    fs.symlinkSync(path.join(path.dirname(program), name), home.path(`build/${name}`));
  }
  return home;
}

const block = (page, language) =>
  new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, 'm').exec(fs.readFileSync(path.join(root, page), 'utf8'))[1];

const LINK = '-Iinclude -Lbuild -lsextant -Wl,-rpath,"$PWD/build"';

function callsIn(home, ...source) {
  const calls = {};
  for (const row of home.rows('table', 'functions', ...source)) {
    calls[row.function] = (calls[row.function] ?? 0) + Number(row.calls);
  }
  return calls;
}

test('the example gives the calls that LTTng recorded, and keeps their names', { skip }, () => {
  const home = prepare();
  home.script(block('examples/push/README.md', 'sh'));
  fs.rmSync(home.path('build/wordcount'));
  assert.deepEqual(callsIn(home, 'build/wordcount.store'), callsIn(home, example, ...exampleSymbols));
});

const HOSTILE = `
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
void *__libc_malloc(size_t);
void *malloc(size_t size) { return __libc_malloc(size); }
void on_alarm(int number) {}
void work(void) {}
void in_child(void) {}
void visit(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_NOW);
    ((void (*)(void))dlsym(handle, name))();
    dlclose(handle);
}
int main(void) {
    visit("./one.so", "one");
    visit("./two.so", "two");
    if (fork() == 0) {
        for (int i = 0; i < 100000; i++) in_child();
        exit(0);
    }
    wait(NULL);
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int i = 0; i < 300000; i++) work();
}`;

test('a traced allocator, signals, a fork and unloaded libraries do no harm', { skip }, () => {
  const home = prepare();
  home.write('hostile.c', HOSTILE);
  home.script(
    `for name in one two; do
       echo "void $name(void) {}" | gcc -xc - -shared -fPIC -finstrument-functions -o $name.so
     done
     gcc -D_DEFAULT_SOURCE -no-pie -rdynamic -finstrument-functions hostile.c examples/push/hooks.c ${LINK} -o hostile
     SEXTANT_STORE=store ./hostile`,
  );
  const { work, one, two, main, malloc, in_child: inChild } = callsIn(home, 'store');
  assert.deepEqual([work, one, two, main, inChild], [300000, 1, 1, 1, undefined]);
  assert.ok(malloc > 0);
  assert.doesNotMatch(JSON.stringify(home.info('store').notes), /late_|unmatched/);
});
