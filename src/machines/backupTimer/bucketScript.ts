/** The part of the timer's script that speaks S3. */
import { bash } from './bash';

export const BUCKET_FUNCTIONS = bash`
# signed_curl PAYLOAD_SHA256 ARGUMENT...: the keys go through a pipe, and not on the command line.
signed_curl() {
  curl --disable --config <(printf '%s\n' "$CURL_CONFIG") --silent --show-error --globoff \
    --aws-sigv4 "aws:amz:$REGION:s3" --header "x-amz-content-sha256: $1" \
    --connect-timeout 20 --speed-time 120 --retry 2 "\${@:2}"
}

sha256() {
  sha256sum | cut -d ' ' -f 1
}

# elements NAME: the text of each such element in the XML on standard input.
elements() {
  { grep -o "<$1>[^<]*</$1>" || true; } | sed 's/<[^>]*>//g; s/&amp;/\&/g'
}

# try_request PATH [PAYLOAD_SHA256 ARGUMENT...]: sets status and reply, and on a failure, fault.
try_request() {
  local url=$ENDPOINT/$BUCKET$1 payload=\${2:-$(sha256 </dev/null)}
  status=000
  if ! reply=$(signed_curl "$payload" --write-out '\n%{http_code}' "\${@:3}" "$url"); then
    fault="$ENDPOINT cannot be reached, or broke off. Check backup.s3.endpoint."
    return 1
  fi
  status=\${reply##*$'\n'}
  reply=\${reply%$'\n'*}
  [[ $status != 2* ]] || return 0
  # The rest of an error repeats the access key.
  local code
  code=$(elements Code <<<"$reply" | tail -n 1 | tr -cd '[:alnum:].' | cut -c 1-80)
  fault="$ENDPOINT answered $status\${code:+ $code}. Check backup.s3, and what its key may do."
  return 1
}

# upload KEY FILE
upload() {
  local md5
  # A bucket with Object Lock takes nothing without it.
  md5=$(md5sum <"$2" | cut -c 1-32 | tr a-f A-F | basenc --base16 --decode | base64)
  try_request "/$1" "$(sha256 <"$2")" --header "Content-MD5: $md5" --upload-file "$2"
}

delete_object() {
  try_request "/$1" '' --request DELETE --max-time 60
}

url_encode() {
  local index character
  for ((index = 0; index < \${#1}; index++)); do
    character=\${1:index:1}
    case $character in
      [A-Za-z0-9._~-]) printf %s "$character" ;;
      *) printf %%%02X "'$character" ;;
    esac
  done
}

# The keys of this cluster's own backups, oldest first.
list_backups() {
  local start=$FOLDER$CLUSTER- token='' previous query key keys=()
  while :; do
    # Before 8.3, curl signs the parameters in the order and the spelling that it is given.
    query="\${token:+continuation-token=$(url_encode "$token")&}list-type=2"
    try_request "?$query&prefix=$(url_encode "$start")" || fail "Cannot list $BUCKET: $fault"
    [[ $reply == *'</ListBucketResult>'* ]] ||
      fail "Cannot list $BUCKET: $ENDPOINT does not answer as S3 does. Check backup.s3.endpoint."
    while read -r key; do
      [[ $key =~ ^"$start"[0-9]{8}T[0-9]{6}Z-"$id"\.tar\.gz\.age$ ]] && keys+=("$key")
    done < <(elements Key <<<"$reply")
    [[ $reply == *'<IsTruncated>true<'* ]] || break
    previous=$token
    token=$(elements NextContinuationToken <<<"$reply" | tail -n 1)
    [[ $token && $token != "$previous" ]] || fail "Cannot list $BUCKET: its pages do not go on."
  done
  ((\${#keys[@]} == 0)) || printf '%s\n' "\${keys[@]}" | sort --unique
}

# upload_and_verify KEY FILE: the copy that is read back takes the file's place.
upload_and_verify() {
  local sent
  sent=$(sha256 <"$2")
  upload "$1" "$2" || fail "Cannot upload $1: $fault"
  rm "$2"
  try_request "/$1" '' --output "$2" || fail "Cannot read $1 back: $fault"
  [[ $(sha256 <"$2") != "$sent" ]] || return 0
  delete_object "$1" || fail "$1 differs from what was uploaded. Delete it, since $fault"
  fail "$1 differed from what was uploaded, and was deleted. Check the S3 server."
}

# prune NEW_KEY: that one stays, even beside keys whose time is in the future.
prune() {
  local backups key
  backups=$(list_backups)
  while read -r key; do
    delete_object "$key" || fail "Cannot delete the old backup $key: $fault"
    echo "Deleted $key."
  done < <(grep -vxF -e "$1" -e '' <<<"$backups" | head -n "-$((KEEP - 1))")
}
`;
