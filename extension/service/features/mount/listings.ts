import { SandpiperError } from '../../../sandbox/errors';
import { isTrouble, type Files } from '../../../sandbox/files';
import { checkedScan, listFolders, type Listings } from '../../../sandbox/listing';
import { TEMPORARY_PREFIX } from '../../../sandbox/paths';

const MAX_ENTRIES = 200_000;

const refusal = (what: string) =>
  new SandpiperError('damaged', `The sandbox's listing cannot be shown: it ${what}.`);
const tooMany = () =>
  new SandpiperError('refused', `The folder has more than ${MAX_ENTRIES} entries, too many to show.`);

/** Whole listings, without the files that are still being written. */
export async function visibleListings(files: Files, folders: string[]): Promise<Listings> {
  const parts = checkedScan(folders, files.scan(folders), refusal);
  const listings = await listFolders(parts, { maxEntries: MAX_ENTRIES, tooMany });
  for (const [folder, listing] of listings) {
    if (!isTrouble(listing))
      listings.set(
        folder,
        listing.filter(({ name }) => !name.startsWith(TEMPORARY_PREFIX)),
      );
  }
  return listings;
}
