/** Builds the page from elements and text nodes, so that no text is ever read as HTML. */

export interface Props {
  /** Among siblings, an element is reused only for the same key. */
  key?: string;
  class?: string;
  /** `true` gives an empty attribute, and `false` none. */
  attributes?: Record<string, string | boolean | undefined>;
  /** CSS variables. The Content Security Policy forbids a `style` attribute, but not these. */
  variables?: Record<`--${string}`, string>;
  on?: Partial<Record<'click' | 'change' | 'input' | 'keydown', (event: Event) => void>>;
}

export interface Tag {
  name: string;
  props: Props;
  children: (Tag | string)[];
}

export type Content = Tag | string | false | undefined | Content[];

function flatten(content: Content): (Tag | string)[] {
  if (Array.isArray(content)) return content.flatMap(flatten);
  return content ? [content] : [];
}

/** A string in place of the props is the class. */
export function tag(name: string, props: Props | string, ...content: Content[]): Tag {
  const children = flatten(content);
  return { name, props: typeof props === 'string' ? { class: props } : props, children };
}

const drawn = new WeakMap<Node, Tag>();

function create({ name, props }: Tag): HTMLElement {
  const element = document.createElement(name);
  for (const type of Object.keys(props.on ?? {}) as (keyof Props['on'])[]) {
    element.addEventListener(type, (event) => {
      const handlers: Record<string, (event: Event) => void> = drawn.get(element)?.props.on ?? {};
      handlers[type]?.(event);
    });
  }
  return element;
}

function attributesOf(props: Props = {}): NonNullable<Props['attributes']> {
  return { class: props.class || undefined, ...props.attributes };
}

function update(element: HTMLElement, wanted: Tag): void {
  const before = attributesOf(drawn.get(element)?.props);
  const after = attributesOf(wanted.props);
  for (const name of Object.keys({ ...before, ...after })) {
    const value = after[name];
    if (value === before[name]) continue;
    if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? '' : value);
  }
  for (const [name, value] of Object.entries(wanted.props.variables ?? {})) {
    element.style.setProperty(name, value);
  }
  drawn.set(element, wanted);
  draw(element, wanted.children);
}

function identityOf(item: Tag | string | undefined): string {
  if (typeof item !== 'object') return '#text';
  return `${item.name} ${item.props.key ?? item.props.class?.split(' ')[0] ?? ''}`;
}

/** Changes only what differs, so that focus, selection and scrolling survive a redraw. */
export function draw(parent: Element, content: Content): void {
  const unused = [...parent.childNodes];
  const nodes = flatten(content).map((item) => {
    const identity = identityOf(item);
    const index = unused.findIndex((node) => identityOf(drawn.get(node)) === identity);
    const [known] = index < 0 ? [] : unused.splice(index, 1);
    if (typeof item === 'string') {
      if (known && known.nodeValue !== item) known.nodeValue = item;
      return known ?? document.createTextNode(item);
    }
    const element = known instanceof HTMLElement ? known : create(item);
    update(element, item);
    return element;
  });
  for (const node of unused) node.remove();
  nodes.forEach((node, index) => {
    const present = parent.childNodes[index] ?? null;
    if (present !== node) parent.insertBefore(node, present);
  });
}
