// Real LTTng daemons that belong to one test.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { until } from './following.mjs';

// Root has one session daemon for the whole machine, so root runs these as an unused user.
const user = process.getuid() === 0 ? { uid: 1000000 + process.pid, gid: 65534 } : {};

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => net.createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

const answers = (port) =>
  new Promise((resolve) => {
    const socket = net.connect(port, '127.0.0.1', () => resolve(socket.destroy()));
    socket.on('error', () => resolve(false));
  });

/** Starts a session daemon and a relay daemon, which end with the test. */
export async function startLttng(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'sextant-lttng-'));
  fs.chmodSync(folder, 0o777);
  const options = { ...user, cwd: folder, env: { PATH: process.env.PATH, LTTNG_HOME: folder } };
  const children = [];
  const start = (program, args, env = {}) => {
    const stdio = ['pipe', 'pipe', 'ignore'];
    const child = spawn(program, args, { ...options, env: { ...options.env, ...env }, stdio });
    child.ended = once(child, 'exit');
    children.unshift(child);
    return child;
  };
  t.after(async () => {
    for (const child of children) {
      child.kill();
      await child.ended;
    }
    fs.rmSync(folder, { recursive: true, force: true });
    for (const { uid } of user.uid ? [user] : []) {
      const own = fs.readdirSync('/dev/shm').filter((name) => new RegExp(`^lttng-.*-${uid}$`).test(name));
      own.forEach((name) => fs.rmSync(`/dev/shm/${name}`));
    }
  });
  const [control, data, live] = await freePorts(3);
  const at = (port) => `tcp://127.0.0.1:${port}`;
  const relay = start('lttng-relayd', ['-C', at(control), '-D', at(data), '-L', at(live), '-o', folder]);
  start('lttng-sessiond', ['--no-kernel']);
  const attempt = (args) => spawnSync('lttng', ['--no-sessiond', ...args], { ...options, encoding: 'utf8' });
  await until(async () => attempt(['list']).status === 0 && (await answers(live)));
  const run = (line) => {
    const { status, stderr } = attempt(line.split(' '));
    assert.equal(status, 0, `lttng ${line}: ${stderr}`);
  };
  return {
    folder,
    user,
    ports: { control, data, live },
    relay,
    start,
    run,
    create: (name) => run(`create ${name} --live=100000 --set-url=net://127.0.0.1:${control}:${data}`),
    url: (name) => `net://127.0.0.1:${live}/host/${os.hostname()}/${name}`,
  };
}
