//! A Helm repository and an OCI registry on loopback, serving fixed files to the real helm.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::JoinHandle;

use heddle_model::sha256;
use serde_json::json;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

type Files = BTreeMap<String, (&'static str, Vec<u8>)>;

pub struct Registry {
    pub address: SocketAddr,
    pub requests: Arc<AtomicUsize>,
    /// The digest of each version's manifest.
    pub digests: Vec<String>,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Registry {
    /// Serves each version of the chart `loom` both ways: at `/`, and as `charts/loom`.
    pub fn serve(versions: &[(&str, Vec<u8>)]) -> Self {
        let (mut files, mut entries, mut digests) = (Files::new(), Vec::new(), Vec::new());
        for (version, archive) in versions {
            let chart = json!({"apiVersion": "v2", "name": "loom", "version": version, "urls": [format!("loom-{version}.tgz")]});
            let mut blob = |media_type: &str, bytes: &[u8]| {
                files.insert(
                    format!("/v2/charts/loom/blobs/{}", sha256(bytes)),
                    ("application/octet-stream", bytes.to_vec()),
                );
                json!({"mediaType": media_type, "digest": sha256(bytes), "size": bytes.len()})
            };
            let config =
                blob("application/vnd.cncf.helm.config.v1+json", chart.to_string().as_bytes());
            let layer = blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive);
            let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]}).to_string().into_bytes();
            digests.push(sha256(&manifest));
            for reference in [version.to_string(), sha256(&manifest)] {
                files.insert(
                    format!("/v2/charts/loom/manifests/{reference}"),
                    (MANIFEST, manifest.clone()),
                );
            }
            files.insert(format!("/loom-{version}.tgz"), ("application/gzip", archive.clone()));
            entries.push(chart);
        }
        let tags: Vec<_> = versions.iter().map(|(version, _)| version).collect();
        for (path, document) in [
            ("/index.yaml", json!({"apiVersion": "v1", "entries": {"loom": entries}})),
            ("/v2/charts/loom/tags/list", json!({"name": "charts/loom", "tags": tags})),
        ] {
            files.insert(path.to_owned(), ("application/json", document.to_string().into_bytes()));
        }

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, requests, stop) = (
            listener.local_addr().unwrap(),
            Arc::<AtomicUsize>::default(),
            Arc::<AtomicBool>::default(),
        );
        let (count, stopped) = (requests.clone(), stop.clone());
        let thread = std::thread::spawn(move || {
            for stream in
                listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst))
            {
                count.fetch_add(1, Ordering::SeqCst);
                answer(stream, &files);
            }
        });
        Self { address, requests, digests, stop, thread: Some(thread) }
    }
}

fn answer(mut stream: TcpStream, files: &Files) {
    let head: Vec<_> = BufReader::new(&stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let words: Vec<_> =
        head.first().map(|line| line.split([' ', '?']).collect()).unwrap_or_default();
    let (status, (media_type, body)) = match words.get(1).and_then(|path| files.get(*path)) {
        Some(file) => ("200 OK", file.clone()),
        None => ("404 Not Found", ("text/plain", Vec::new())),
    };
    let (length, digest) = (body.len(), sha256(&body));
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {media_type}\r\nContent-Length: {length}\r\nDocker-Content-Digest: {digest}\r\nConnection: close\r\n\r\n"
    );
    let body = if words.first() == Some(&"HEAD") { Vec::new() } else { body };
    // A client that hangs up early is no failure of the test.
    let _ = stream.write_all(&[head.into_bytes(), body].concat());
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
        self.thread.take().map(JoinHandle::join);
    }
}
