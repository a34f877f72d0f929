//! libpq's `sslmode`s on rustls.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::address::{Address, SslMode};

#[derive(Debug)]
struct Verifier {
    mode: SslMode,
    roots: RootCertStore,
    /// The certificates of `sslrootcert`. A server may present one of them itself, as it does when
    /// its certificate is self-signed.
    pinned: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

fn is_checked(mode: SslMode) -> bool {
    matches!(mode, SslMode::VerifyCa | SslMode::VerifyFull)
}

fn certificates(file: &std::path::Path) -> Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = all.with_context(|| format!("cannot read the certificates in {file:?}"))?;
    ensure!(!all.is_empty(), "{file:?} holds no certificate in PEM");
    Ok(all)
}

/// What makes the TLS of each connection to `address`.
pub fn connector(address: &Address) -> Result<MakeRustlsConnect> {
    #[allow(deprecated, reason = "the other provider takes minutes to build")]
    let (provider, mode) = (Arc::new(crypto::ring::default_provider()), address.ssl_mode);
    let (mut roots, mut pinned) = (RootCertStore::empty(), Vec::new());
    if is_checked(mode) && !address.servers.iter().all(|server| server.is_socket()) {
        roots.add_parsable_certificates(match address.root_certificates() {
            Some(file) => {
                pinned = certificates(&file)?;
                pinned.clone()
            }
            None => rustls_native_certs::load_native_certs().certs,
        });
    }
    let verifier = Verifier {
        mode,
        roots,
        pinned,
        algorithms: provider.signature_verification_algorithms,
    };
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let config = match address.get("sslcert").zip(address.get("sslkey")) {
        Some((chain, key)) => {
            // The library's error may quote a line of the key.
            let secret = PrivateKeyDer::from_pem_file(key).ok();
            let secret = secret.with_context(|| format!("cannot read a key from {key:?}"))?;
            config.with_client_auth_cert(certificates(chain.as_ref())?, secret)?
        }
        None => config.with_no_client_auth(),
    };
    Ok(MakeRustlsConnect::new(config))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if is_checked(self.mode) {
            let (parsed, all) = (ParsedCertificate::try_from(own)?, self.algorithms.all);
            if !self.pinned.contains(own) {
                verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, chain, now, all)?;
            }
            if self.mode == SslMode::VerifyFull {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
