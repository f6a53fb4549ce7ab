import { randomUUID, scryptSync } from 'node:crypto';
import type { StoredSecret } from '../../contract/record';

type Known = Pick<StoredSecret, 'id' | 'mark'>;

/** The values of all secrets. They are nowhere but in this memory. */
export class Values {
  private readonly byId = new Map<string, string>();

  of({ id }: Known): string | undefined {
    return this.byId.get(id);
  }

  /** Returns what a record keeps, to know the value again. */
  add(value: string): Known {
    const id = randomUUID();
    this.byId.set(id, value);
    return { id, mark: markOf(id, value) };
  }

  /** After a restart. Another value of the same name may be another project's, so only the same one is taken. */
  restore({ id, mark }: Known, offered: string | undefined): boolean {
    const value = offered?.replace(/[\r\n]+$/, '');
    if (!value || this.byId.has(id) || markOf(id, value) !== mark) return false;
    this.byId.set(id, value);
    return true;
  }

  forget({ id }: Known): void {
    this.byId.delete(id);
  }
}

/** Slow and short, so that it is of little use for guessing a password. */
function markOf(salt: string, value: string): string {
  return scryptSync(value, salt, 4).toString('hex');
}
