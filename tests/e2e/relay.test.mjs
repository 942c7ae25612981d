import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { test } from 'node:test';
import { until } from './following.mjs';
import { freePorts, startLttng } from './lttng.mjs';
import { replies, startMockRelay } from './relay-mock.mjs';
import { Home } from './sextant.mjs';

// For each byte of its input, it calls `work` a thousand times.
const SOURCE = `
#include <unistd.h>
void work(void) {}
int main(void) {
    for (char byte; read(0, &byte, 1) == 1;) {
        for (int i = 0; i < 1000; i++) work();
    }
}`;

async function startSession(t, home, buffers) {
  const lttng = await startLttng(t);
  const program = `${lttng.folder}/worker`;
  const built = home.shell(`gcc -finstrument-functions ${home.write('worker.c', SOURCE)} -o ${program}`);
  assert.equal(built.status, 0, built.stderr);
  lttng.create('demo');
  lttng.run(`enable-channel -u ${buffers} --subbuf-size=32k --num-subbuf=16 ch`);
  lttng.run('enable-event -u -c ch lttng_ust_cyg_profile:*,lttng_ust_statedump:*');
  lttng.run('add-context -u -c ch -t vpid -t vtid');
  lttng.run('start');
  const env = { LD_PRELOAD: 'liblttng-ust-cyg-profile.so.1', LTTNG_UST_REGISTER_TIMEOUT: '-1' };
  const follow = () => {
    const live = home.start('live', lttng.url('demo'), '-o', 'store', '--lateness', '2s');
    t.after(() => live.child.kill('SIGKILL'));
    return live;
  };
  return { lttng, follow, startWorker: () => lttng.start(program, [], env) };
}

function callsOfWork(home) {
  const { status, stdout } = home.run(['table', 'functions', 'store', '--format', 'json']);
  const rows = status === 0 ? JSON.parse(stdout).filter((row) => row.function === 'work') : [];
  return rows.reduce((sum, row) => sum + row.calls, 0);
}

async function awaitCalls(home, live, count) {
  await until(() => live.child.exitCode !== null || callsOfWork(home) >= count);
  assert.equal(callsOfWork(home), count, live.output.stderr);
}

test("a program's calls show before it exits, and a killed run goes on", async (t) => {
  const home = new Home();
  const { lttng, follow, startWorker } = await startSession(t, home, '--buffers-uid');
  const worker = startWorker();
  worker.stdin.write('.');
  const first = follow();
  await awaitCalls(home, first, 1000);
  assert.equal(worker.exitCode, null);
  home.fails(1, /already has a viewer/, 'live', lttng.url('demo'), '-o', 'other');
  home.fails(1, /no such session; it has \/host\/.*\/demo/, 'live', lttng.url('dem'), '-o', 'other');
  first.child.kill('SIGINT');
  assert.equal((await first.ended).status, 0);

  worker.stdin.write('.');
  const second = follow();
  await awaitCalls(home, second, 2000);
  second.child.kill('SIGKILL');
  await second.ended;

  worker.stdin.end('.');
  const third = follow();
  await awaitCalls(home, third, 3000);
  await worker.ended;
  lttng.run('destroy');
  const { status, stderr } = await third.ended;
  assert.equal(status, 0, stderr);
  assert.equal(callsOfWork(home), 3000);
  const { complete, notes, events } = home.info('store');
  assert.doesNotMatch(JSON.stringify(notes), /late_|lost_|unmatched/);
  assert.equal(complete, true);
  assert.equal(events, home.info(lttng.folder).events);
});

test('new processes join, and a lost relay costs nothing that was read', async (t) => {
  const home = new Home();
  const { lttng, follow, startWorker } = await startSession(t, home, '--buffers-pid');
  startWorker().stdin.write('.');
  const live = follow();
  await awaitCalls(home, live, 1000);
  startWorker().stdin.write('..');
  await awaitCalls(home, live, 3000);
  lttng.relay.kill('SIGKILL');
  const { status, stderr } = await live.ended;
  assert.match(stderr, /(lost the relay daemon|closed the connection)/);
  assert.equal(status, 1);
  assert.equal(callsOfWork(home), 3000);
  assert.equal(home.info('store').traces.length, 2);
});

const BYTE = { type: 'fixed-length-unsigned-integer', length: 8, 'byte-order': 'little-endian' };
const CTF2 = [
  { type: 'preamble', version: 2 },
  { type: 'data-stream-class' },
  {
    type: 'event-record-class',
    name: 'tick',
    'payload-field-class': { type: 'structure', 'member-classes': [{ name: 'n', 'field-class': BYTE }] },
  },
].map((fragment) => `\x1e${JSON.stringify(fragment)}\n`);
const { hungUp, metadataGone, noNewMetadata } = replies;

test('a session in CTF 2 is followed, and a packet that is put off is asked for again', async (t) => {
  const home = new Home();
  const trace = { trace: 1, path: 'ust/uid/0/64-bit' };
  const metadata = [CTF2.slice(0, 2).join(''), CTF2[2]].flatMap((text) => [
    replies.metadata(text),
    noNewMetadata,
  ]);
  const { url, log } = await startMockRelay(t, 15, [
    { ...trace, name: 'metadata', metadata },
    {
      ...trace,
      name: 'ch_0',
      index: [replies.packetIndex(3), hungUp, replies.unknownStream],
      packet: [replies.packetLater, replies.packetNeedsMetadata, replies.packet([1, 2, 3])],
    },
  ]);
  const { status, stderr } = await home.start('live', url, '-o', 'store').ended;
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /warning/);
  assert.equal(home.info('store').events, 3);
  assert.match(log.join(), /packet 1,packet 1,metadata 0,metadata 0,packet 1/);
});

test("an old relay's packets of a process are fetched at once, and what it withholds is told", async (t) => {
  const home = new Home();
  const [first, second] = [1, 2].map((trace) => ({ trace, path: `ust/pid/app-${trace}` }));
  const { url, log } = await startMockRelay(t, 13, [
    {
      ...first,
      name: 'metadata',
      metadata: [replies.metadata(CTF2.join('')), noNewMetadata, noNewMetadata, metadataGone],
    },
    { ...first, name: 'ch_0', index: [replies.packetIndex(2), hungUp], packet: [replies.packet([1, 2])] },
    { ...second, name: 'metadata', metadata: [metadataGone] },
  ]);
  const { status, stderr } = await home.start('live', url, '-o', 'store').ended;
  assert.equal(status, 0, stderr);
  assert.deepEqual(log.slice(0, 2), ['index 1', 'packet 1']);
  assert.equal(home.info('store').events, 2);
  assert.match(stderr, /lost_packets \(1\): ust\/pid\/app-1\/ch_0: .* the end of the stream/);
  assert.match(stderr, /missed_traces \(1\): ust\/pid\/app-2/);
});

test('a relay that is absent, foreign or silent gives a clear end', async (t) => {
  const home = new Home();
  const url = (port) => `net://127.0.0.1:${port}/host/a/b`;
  home.fails(2, /write it as net:/, 'live', 'net://127.0.0.1/a/b', '-o', 'store');
  home.fails(1, /cannot connect/, 'live', url(...(await freePorts(1))), '-o', 'store');

  const server = net.createServer().listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  const accept = async () => {
    const live = home.start('live', url(server.address().port), '-o', 'store');
    const [socket] = await once(server, 'connection');
    t.after(() => socket.destroy());
    return [live, socket.on('error', () => {})];
  };
  const [misled, socket] = await accept();
  socket.write('HTTP/1.1 400 Bad Request\r\n\r\n');
  assert.match((await misled.ended).stderr, /not the live port/);
  const [waiting] = await accept();
  waiting.child.kill('SIGINT');
  assert.doesNotMatch((await waiting.ended).stderr, /no answer/);
});
