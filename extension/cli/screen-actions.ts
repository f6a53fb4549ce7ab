// An action as one argument: its name and its values, as in "click 200 100 right", or else JSON.
import { refuseAction } from '../client/screen';
import { SPELLINGS } from './screen-spellings';

const WORDS = ['button', 'direction', 'text', 'keys'];

/** The service checks the values. */
export function parseAction(given: string, index: number): unknown {
  if (given.trimStart().startsWith('{')) {
    try {
      return JSON.parse(given.trimStart());
    } catch {
      throw refuseAction(index, 'it is not valid JSON');
    }
  }
  const action = /^\S*/.exec(given)?.[0] ?? '';
  const [usage, pattern] = SPELLINGS.get(action) ?? [];
  if (!pattern) return { action };
  const values = new RegExp(`^${action}${pattern}$`).exec(given)?.groups;
  if (!values) throw refuseAction(index, `write it as one argument, "${action} ${usage}"`);
  const fields = Object.entries<string | undefined>(values).filter(([, value]) => value !== undefined);
  return {
    action,
    ...Object.fromEntries(fields.map(([key, value]) => [key, WORDS.includes(key) ? value : Number(value)])),
  };
}
