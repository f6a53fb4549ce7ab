import { isTrouble, type NamedEntry, type ScanPart, type Trouble } from './files';
import { isName } from './paths';
import { printable } from './text';

const MAX_NAME = 255;

export type Listings = Map<string, NamedEntry[] | Trouble>;

/** Some of a sandbox's text, short and harmless enough for a message. */
export function quoted(text: string): string {
  return `"${printable(text.slice(0, 100))}"`;
}

/**
 * Passes on a sandbox's scan for as long as it answers just what was asked, with names that lead nowhere else.
 * `refusal` is given the rest of a sentence that begins with "it".
 */
export async function* checkedScan(
  folders: readonly string[],
  parts: Iterable<ScanPart> | AsyncIterable<ScanPart>,
  refusal: (what: string) => Error,
): AsyncGenerator<ScanPart> {
  const asked = new Set(folders);
  const unanswered = new Set(folders);
  for await (const part of parts) {
    if (!asked.has(part.folder)) throw refusal(`lists ${quoted(part.folder)}, which was not asked for`);
    unanswered.delete(part.folder);
    for (const { name } of isTrouble(part) ? [] : part.entries) {
      if (!isName(name) || name.length > MAX_NAME)
        throw refusal(`lists ${quoted(name)}, which is no file name`);
    }
    yield part;
  }
  for (const folder of unanswered) throw refusal(`leaves out the folder ${quoted(folder)}`);
}

/** Joins the parts of a scan: complete listings or none. One that never ends runs into `maxEntries`. */
export async function listFolders(
  parts: AsyncIterable<ScanPart>,
  { maxEntries, tooMany, signal }: { maxEntries: number; tooMany: () => Error; signal?: AbortSignal },
): Promise<Listings> {
  const listings: Listings = new Map();
  let total = 0;
  for await (const part of parts) {
    signal?.throwIfAborted();
    const earlier = listings.get(part.folder);
    total += Math.max(isTrouble(part) ? 0 : part.entries.length, earlier ? 1 : 0);
    if (total > maxEntries) throw tooMany();
    if (isTrouble(part)) listings.set(part.folder, { problem: part.problem });
    else if (!earlier) listings.set(part.folder, [...part.entries]);
    else if (!isTrouble(earlier)) for (const entry of part.entries) earlier.push(entry);
  }
  return listings;
}
