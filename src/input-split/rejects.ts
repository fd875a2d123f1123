import { appendBytes } from '../bytes/files.ts';

const CHUNK_CHARACTERS = 32 * 1024;

export interface Rejection {
  readonly file: string;
  readonly offset: number;
  readonly reason: string;
}

/** Keeps the records that one task skips, as JSON Lines. */
export class Rejects {
  readonly path: string;
  count = 0;
  private text = '';

  constructor(path: string) {
    this.path = path;
  }

  /** `record` is the text of `bytes`, if they are valid. */
  add(rejection: Rejection, bytes: Buffer, record: string | undefined): void {
    const content = record === undefined ? { base64: bytes.toString('base64') } : { record };
    this.text += `${JSON.stringify({ ...rejection, ...content })}\n`;
    this.count++;
    if (this.text.length > CHUNK_CHARACTERS) this.flush();
  }

  flush(): void {
    if (this.text !== '') appendBytes(this.path, this.text);
    this.text = '';
  }
}
