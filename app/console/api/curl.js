// Writes a request as a curl command for a POSIX shell, with the key as $KEY.

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlCommand({ method, url, body, accept, saveAs }) {
  const implied = method === (body ? "POST" : "GET");
  const parts = [
    `curl ${implied ? "" : `-X ${method} `}${quoted(url)}`,
    '-H "Authorization: Bearer $KEY"',
  ];
  if (body instanceof FormData) {
    parts.push(...[...body].map(formField));
  } else if (body) {
    parts.push("-H 'Content-Type: application/json'", `-d ${quoted(body)}`);
  }
  if (accept) parts.push(`-H ${quoted(`Accept: ${accept}`)}`);
  if (saveAs) parts.push(`-o ${quoted(saveAs)}`);
  return parts.join(" \\\n  ");
}

function formField([name, value]) {
  if (!(value instanceof File)) return `--form-string ${quoted(`${name}=${value}`)}`;
  // curl has quotes of its own: outside them, ";" and "," would end the file's name.
  return `-F ${quoted(`${name}=@"${value.name.replace(/["\\]/g, "\\$&")}"`)}`;
}
