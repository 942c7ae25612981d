// Runs the program in $SEXTANT as a user would, each test in a home of its own.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const program = path.resolve(process.env.SEXTANT ?? path.join(root, 'build/sextant'));
export const example = path.join(root, 'examples/wordcount/trace');
export const exampleSymbols = ['--symbols', path.join(root, 'examples/wordcount/wordcount.nm')];
export const rtosWithMap = [`${root}/examples/rtos/trace`, '--map', `${root}/examples/rtos/map.yaml`];

// The sanitizers exit with 1 by default, which a test of a clear failure would accept.
const SANITIZER_OPTIONS = 'exitcode=99';

const everyHome = fs.mkdtempSync(path.join(os.tmpdir(), 'sextant-test-'));
process.on('exit', () => fs.rmSync(everyHome, { recursive: true, force: true }));

/** An empty folder that is the working folder, the home and the cache of the runs in it. */
export class Home {
  constructor() {
    this.folder = fs.mkdtempSync(path.join(everyHome, 'home-'));
    this.env = {
      PATH: process.env.PATH,
      SEXTANT: program,
      HOME: this.folder,
      TMPDIR: this.path('tmp'),
      ASAN_OPTIONS: SANITIZER_OPTIONS,
      UBSAN_OPTIONS: SANITIZER_OPTIONS,
      TSAN_OPTIONS: `${SANITIZER_OPTIONS}:atexit_sleep_ms=0`,
    };
    fs.mkdirSync(this.env.TMPDIR);
  }

  path(name) {
    return path.join(this.folder, name);
  }

  write(name, content) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content);
    return name;
  }

  read(name) {
    return fs.readFileSync(this.path(name), 'utf8');
  }

  /** Every file below a folder, sorted. */
  files(name = '.') {
    return fs
      .readdirSync(this.path(name), { withFileTypes: true })
      .flatMap((entry) => {
        const below = path.join(name, entry.name);
        return entry.isDirectory() ? this.files(below) : [below];
      })
      .sort();
  }

  #spawn(file, args, input) {
    const options = { cwd: this.folder, env: this.env, encoding: 'utf8', maxBuffer: 1 << 30, input };
    return spawnSync(file, args, options);
  }

  /** Gives { status, stdout, stderr }. */
  run(args, input) {
    return this.#spawn(program, args, input);
  }

  /** The same for a line of bash, in which "$SEXTANT" is the program. */
  shell(line) {
    return this.#spawn('bash', ['-o', 'pipefail', '-c', line]);
  }

  /** The output of lines of bash that must all succeed. */
  script(lines) {
    const { status, stdout, stderr } = this.shell(`set -e; sextant() { "$SEXTANT" "$@"; }\n${lines}`);
    assert.equal(status, 0, `${lines}\n${stderr}`);
    return stdout;
  }

  /** The output of a run that must succeed. */
  ok(...args) {
    const result = this.run(args);
    assert.equal(result.status, 0, `sextant ${args.join(' ')}: ${result.signal ?? result.stderr}`);
    return result.stdout;
  }

  /** Asserts that a run ends with that status and a message that matches. */
  fails(status, message, ...args) {
    const result = this.run(args);
    assert.match(result.stderr, message);
    assert.equal(result.status, status, result.stderr);
  }

  /** The rows of a command that prints a table, as objects of strings, so that times stay exact. */
  rows(...args) {
    const lines = this.ok(...args, '--format', 'tsv').split('\n');
    const [header, ...rows] = lines.slice(0, -1).map((line) => line.split('\t'));
    return rows.map((cells) => Object.fromEntries(header.map((name, i) => [name, cells[i]])));
  }

  info(...args) {
    return JSON.parse(this.ok('info', ...args, '--format', 'json'));
  }

  /** Starts a run. `ended` resolves to { status, signal, stdout, stderr }; `output` is so far. */
  start(...args) {
    const child = spawn(program, args, { cwd: this.folder, env: this.env });
    const output = { stdout: '', stderr: '' };
    for (const name of Object.keys(output)) {
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    }
    const ended = once(child, 'close').then(([status, signal]) => ({ status, signal, ...output }));
    return { child, ended, output };
  }
}

/** Each row as the cells of the named columns ("tid start"), between blanks. */
export function pick(rows, columns) {
  const names = columns.split(' ');
  return rows.map((row) => names.map((name) => row[name]).join(' '));
}

/** The events of a run of `sextant events`, as objects. */
export function listEvents(home, ...args) {
  const lines = home.ok('events', ...args, '--format', 'jsonl').split('\n');
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}
