const MASK = '***';
/** What follows a URL's scheme, up to the space or quote that ends it. */
const AFTER_SCHEME = /(?<=\w:\/\/)[^\s"'`<>]+/g;
const SENTENCE_END = /[.,:;)]{1,3}$/;

function maskParameter(parameter: string): string {
  const name = /^[^=]+=(?=[^=])/.exec(parameter)?.[0] ?? '';
  return parameter && name + MASK;
}

function maskAfterScheme(text: string): string {
  const end = SENTENCE_END.exec(text)?.[0] ?? '';
  const url = text.slice(0, text.length - end.length).replace(/^[^/?]*@/, `${MASK}@`);
  const [location, ...query] = url.split('?');
  if (query.length === 0) return url + end;
  return `${location}?${query.join('?').split('&').map(maskParameter).join('&')}${end}`;
}

/** Masks the credentials and query values of every URL in a text, because any may be a token. */
export function maskUrls(text: string): string {
  return text.replace(AFTER_SCHEME, maskAfterScheme);
}
