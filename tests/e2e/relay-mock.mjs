// A relay daemon that follows a script, for what a real one does only by chance or in other versions.
import { once } from 'node:events';
import net from 'node:net';

/** A layout has a digit for each big-endian number: its bytes. Numbers left out are 0. */
function pack(layout, ...numbers) {
  const hex = [...layout].map((size, i) => (numbers[i] ?? 0).toString(16).padStart(2 * size, '0'));
  return Buffer.from(hex.join(''), 'hex');
}

const padded = (text, size) => Buffer.concat([Buffer.from(text)], size);
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

export const replies = {
  packetIndex: (size) => pack('888888844', 0, 8 * size, 8 * size, 0, 0, 0, 0, 1),
  hungUp: pack('888888844', 0, 0, 0, 0, 0, 0, 0, 3),
  unknownStream: pack('888888844', 0, 0, 0, 0, 0, 0, 0, 4),
  packet: (bytes) => join(pack('444', 1, bytes.length), bytes),
  packetLater: pack('444', 2),
  packetNeedsMetadata: pack('444', 3, 0, 1),
  metadata: (text) => join(pack('84', text.length, 1), text),
  noNewMetadata: pack('84', 0, 2),
  metadataGone: pack('84', 0, 3),
};

/**
 * Serves the session /host/a/b, whose streams are { trace, path, name, index, packet, metadata }.
 * The last three are lists of replies, of which the last is repeated. The session ends once every
 * list is down to that. Resolves to the URL and a log of the requests, such as "index 1".
 */
export async function startMockRelay(t, minor, streams) {
  const log = [];
  const lists = streams.flatMap(({ index, packet, metadata }) => [index, packet, metadata]);
  const scripted = (kind) => (request) => {
    const id = Number(request.readBigUInt64BE());
    const list = streams[id][kind];
    log.push(`${kind} ${id}`);
    return list.length > 1 ? list.shift() : list[0];
  };
  const describe = ({ trace, path, name, metadata }, id) =>
    join(pack('884', id, trace, metadata ? 1 : 0), padded(path, 4096), padded(name, 255));
  let agreed;
  const commands = {
    1: (request) => {
      agreed = Math.min(minor, request.readUInt32BE(12));
      return pack('8444', 1, 2, minor, 1);
    },
    2: () => {
      const names = agreed >= 15 ? [pack('444', 1, 1, 1), 'ab'] : [padded('a', 64), padded('b', 255)];
      // From 2.15 the session is in CTF 2, which is hidden from older viewers.
      return agreed < Math.min(minor, 15) ? pack('4', 0) : join(pack('48444', 1, 1, 1000), ...names);
    },
    3: () => join(pack('44', 1, streams.length), ...streams.map(describe)),
    4: scripted('index'),
    5: scripted('packet'),
    6: scripted('metadata'),
    7: () => pack('44', lists.some((list) => list?.length > 1) ? 2 : 4),
    8: () => pack('4', 1),
  };
  const server = net.createServer({ noDelay: true }, (socket) => {
    let pending = Buffer.alloc(0);
    socket.on('error', () => {});
    socket.on('data', (bytes) => {
      pending = join(pending, bytes);
      if (pending.length >= 16 && pending.length === 16 + pending.readUInt32BE(4)) {
        socket.write(commands[pending.readUInt32BE(8)](pending.subarray(16)));
        pending = Buffer.alloc(0);
      }
    });
  });
  t.after(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `net://127.0.0.1:${server.address().port}/host/a/b`, log };
}
