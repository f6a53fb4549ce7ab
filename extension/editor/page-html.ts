import type { PageRequest } from '../sandbox/page';

/** The page can load only its own files, so whatever runs in it has no way to the network. */
export function pageHtml(
  request: Omit<PageRequest, 'identity'>,
  source: string,
  urlOf: (file: string) => string,
): string {
  const policy = [
    "default-src 'none'",
    `script-src ${source} 'wasm-unsafe-eval'`,
    `style-src ${source}`,
    'worker-src blob:',
    `connect-src ${source}`,
  ].join('; ');
  const resources = Object.entries(request.resources).map(([key, file]) => [key, urlOf(file)]);
  return `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${escaped(policy)}">
    <title>${escaped(request.title)}</title>
    <link rel="stylesheet" href="${escaped(urlOf(request.style))}">
  </head>
  <body data-resources="${escaped(JSON.stringify(Object.fromEntries(resources)))}">
    <script src="${escaped(urlOf(request.script))}"></script>
  </body>
</html>`;
}

function escaped(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
