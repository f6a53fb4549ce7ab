// Carries out the host's file requests.
import pLimit from 'p-limit';
import { parseContent, ReceivedContent, sendContent } from '../../../agent/content';
import { str, u8 } from '../../../agent/fields';
import { ReceivedPieces } from '../../../agent/pieces';
import { BULK_WINDOW, MAX_CHUNK, MAX_PAYLOAD, WATCH_RECORD } from '../../../agent/protocol';
import { RecordReader } from '../../../agent/record-reader';
import { encodeEntry, encodeProblem, encodeTrouble, parseChange } from '../../../agent/records';
import { type Change, type Entry, type Files, isTrouble, type Trouble } from '../../../sandbox/files';
import { explanation, type ServedChannel } from './served-channel';

/** Changes and paths are handled this many at a time: few enough for flat memory, enough to share their checks. */
const BATCH = 1000;
/** While the host is not reading, a watch keeps this many paths, and then reports an overflow instead. */
const MAX_UNSENT_EVENTS = 20_000;

function requestOf(channel: ServedChannel): RecordReader {
  return new RecordReader(channel.input, MAX_PAYLOAD, async () => new Error('The request was cut short.'));
}

async function* pathBatches(channel: ServedChannel): AsyncGenerator<string[]> {
  const request = requestOf(channel);
  while (!channel.output.stopped && (await request.hasMore())) {
    const paths: string[] = [];
    do paths.push(await request.next((fields) => fields.str()));
    while (paths.length < BATCH && (await request.hasMore()));
    yield paths;
  }
}

function encodeAnswer(answer: Trouble | { entry?: Entry }): Buffer[] {
  return isTrouble(answer) ? [encodeTrouble(answer)] : [encodeProblem(), encodeEntry(answer.entry)];
}

export async function serveScan(channel: ServedChannel, files: Files): Promise<void> {
  for await (const folders of pathBatches(channel)) {
    for (const folder of folders) {
      let trouble: Trouble | undefined;
      for await (const part of files.scan([folder])) {
        if (channel.output.stopped) return;
        if (isTrouble(part)) trouble = part;
        else
          await channel.output.write(
            Buffer.concat(part.entries.flatMap((entry) => [encodeEntry(entry), str(entry.name)])),
          );
      }
      await channel.output.write(encodeEntry(), encodeProblem(trouble?.problem));
    }
  }
}

export async function serveStat(channel: ServedChannel, files: Files): Promise<void> {
  for await (const paths of pathBatches(channel)) {
    const answers = await files.stat(paths);
    await channel.output.write(
      ...answers.flatMap((entry) => encodeAnswer(isTrouble(entry) ? entry : { entry })),
    );
  }
}

export async function serveRead(channel: ServedChannel, files: Files): Promise<void> {
  for await (const paths of pathBatches(channel)) {
    for await (const answer of files.read(paths)) {
      if (channel.output.stopped) return;
      await channel.output.write(...encodeAnswer(answer));
      if (!isTrouble(answer)) await sendContent(channel.output, answer.content, answer.entry.size);
    }
  }
}

export async function serveApply(channel: ServedChannel, files: Files): Promise<void> {
  const request = requestOf(channel);
  channel.input.widen(BULK_WINDOW);
  const hasMore = async () => (await request.hasMore()) && !channel.output.stopped;
  async function* batch(): AsyncGenerator<Change> {
    for (let count = 0; count < BATCH && (await hasMore()); count++) {
      const change = await request.next((fields) =>
        parseChange(
          fields,
          (path, size) =>
            size <= MAX_CHUNK ? parseContent(fields, path) : new ReceivedContent(request, path, size),
          (path) => new ReceivedPieces(request, path),
        ),
      );
      yield change;
      const unread = change.op === 'write' && (change.basis?.pieces ?? change.content);
      if (unread instanceof ReceivedContent || unread instanceof ReceivedPieces) await unread.skip();
    }
  }
  while (await hasMore()) await channel.output.write(...(await files.apply(batch())).flatMap(encodeAnswer));
}

export async function serveWatch(channel: ServedChannel, files: Required<Files>): Promise<void> {
  const inOrder = pLimit(1);
  const write = (records: () => Buffer[]) => inOrder(() => channel.output.write(Buffer.concat(records())));

  const unsent = new Set<string>();
  let overflowed = false;
  let queued = false;
  const takeEvents = () => {
    const changes = [...unsent].flatMap((path) => [u8(WATCH_RECORD.changed), str(path)]);
    const records = overflowed ? [u8(WATCH_RECORD.overflow)] : changes;
    unsent.clear();
    overflowed = queued = false;
    return records;
  };
  const watch = await files.watch((event) => {
    if (event.kind === 'lost') return channel.close();
    if (event.kind === 'overflow' || unsent.size > MAX_UNSENT_EVENTS) overflowed = true;
    else for (const path of event.paths) unsent.add(path);
    if (!queued) void write(takeEvents);
    queued = true;
  });

  try {
    const request = requestOf(channel);
    while (await request.hasMore()) {
      const folders = await request.next((fields) => fields.list());
      const refusal = await watch.add(folders).then(() => str(''), explanation);
      await write(() => [u8(WATCH_RECORD.added), refusal]);
    }
  } finally {
    watch.close();
  }
}
