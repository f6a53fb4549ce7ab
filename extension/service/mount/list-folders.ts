import { SandpiperError } from '../../sandbox/errors';
import { isTrouble, type Files, type NamedEntry, type Trouble } from '../../sandbox/files';
import { isName, TEMPORARY_PREFIX } from '../../sandbox/paths';

const MOST_ENTRIES = 200_000;

/** Whole listings, for showing. Names that a sandbox made up to lead elsewhere are left out. */
export async function listFolders(
  files: Files,
  folders: string[],
): Promise<Map<string, NamedEntry[] | Trouble>> {
  const listings = new Map<string, NamedEntry[] | Trouble>(folders.map((folder) => [folder, []]));
  let total = 0;
  for await (const part of files.scan(folders)) {
    const listing = listings.get(part.folder);
    total += isTrouble(part) ? 1 : part.entries.length + 1;
    if (total > MOST_ENTRIES) {
      throw new SandpiperError(
        'refused',
        `The folder has more than ${MOST_ENTRIES} entries, too many to show.`,
      );
    }
    if (!listing || isTrouble(listing)) continue;
    if (isTrouble(part)) listings.set(part.folder, { problem: part.problem });
    else
      for (const entry of part.entries)
        if (isName(entry.name) && !entry.name.startsWith(TEMPORARY_PREFIX)) listing.push(entry);
  }
  return listings;
}
