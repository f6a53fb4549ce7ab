import type { FromReportPage, PageRow, ToReportPage } from '../../extension/client/report/page';
import { element } from '../element';

const editor = acquireVsCodeApi();
const post = (message: FromReportPage) => editor.postMessage(message);
const MARKS = { alarm: ['!', 'Unusual'], notice: ['*', 'Worth a look'], plain: ['', ''] } as const;

function rowElement({ level, branch, subject, detail, action }: PageRow, open: () => void): HTMLElement {
  const [sign, meaning] = MARKS[level];
  const mark = Object.assign(element('span', 'mark', sign), { title: meaning, ariaLabel: meaning });
  const name = element(action ? 'button' : 'span', 'subject', subject);
  if (action) Object.assign(name, { title: action, onclick: open });
  const text = element('span', 'text', name, element('span', 'detail', detail && ` ${detail}`));
  return element('li', level, mark, element('span', 'branch', branch), text);
}

function show({ heading, when, sections, provenance, isBrief }: ToReportPage): void {
  const parts = sections.map(({ title, rows, notes }, section) => {
    const items = rows.map((one, row) => rowElement(one, () => post({ kind: 'open', section, row })));
    const list = element('ul', '', ...items, ...notes.map((note) => element('li', 'note', note)));
    return element('section', '', element('h2', '', title), list);
  });
  const expand = element('button', 'expand', 'Show Everything');
  expand.onclick = () => post({ kind: 'expand' });
  document.body.replaceChildren(
    element('h1', '', heading),
    element('p', 'note', when),
    ...parts,
    ...(isBrief ? [expand] : []),
    element('footer', 'note', ...provenance.map((line) => element('p', '', line))),
  );
}

addEventListener('message', ({ data }: MessageEvent<ToReportPage>) => show(data));
post({ kind: 'ready' });
