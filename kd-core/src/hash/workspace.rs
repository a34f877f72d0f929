//! Argon2id, and the memory that it runs in.

use argon2::{Algorithm, Argon2, Block, Params, Version};
use zeroize::Zeroizing;

const MEMORY_KIB: u32 = 19_456;
const PASSES: u32 = 2;

/// Argon2id's memory, taken at first use and wiped on drop. Getting it from the system costs
/// nearly as much as a hash, so the two hashes of a login share it.
#[derive(Default)]
pub struct Workspace(Vec<Block>);

impl Workspace {
    /// `None` if the memory cannot be had.
    pub(super) fn argon2id(&mut self, text: &[u8], salt: &[u8]) -> Option<Zeroizing<[u8; 32]>> {
        let params = Params::new(MEMORY_KIB, PASSES, 1, None).ok()?;
        let blocks = &mut self.0;
        blocks
            .try_reserve_exact(params.block_count() - blocks.len())
            .ok()?;
        #[cfg(target_os = "linux")]
        prefer_huge_pages(blocks.spare_capacity_mut());
        blocks.resize(params.block_count(), Block::new());
        let mut root = Zeroizing::new([0; 32]);
        let argon2 = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
        let result = argon2.hash_password_into_with_memory(text, salt, &mut *root, blocks);
        result.ok().map(|()| root)
    }
}

/// Faulting in 19 MiB by small pages is a fifth of a login's work.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "no safe wrapper advises on a vector's memory")]
fn prefer_huge_pages<T>(memory: &mut [T]) {
    const HUGE: usize = 2 << 20;
    let (bytes, start) = (size_of_val(memory), memory.as_mut_ptr().cast::<u8>());
    let skipped = start.align_offset(HUGE);
    if let Some(length) = bytes.checked_sub(skipped) {
        let start = start.wrapping_add(skipped).cast();
        // SAFETY: the range lies within `memory`, and this advice changes none of its contents.
        unsafe { nix::libc::madvise(start, length / HUGE * HUGE, nix::libc::MADV_HUGEPAGE) };
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // A plain fill is several times faster than `zeroize`'s word-by-word writes.
        self.0.fill(Block::new());
        zeroize::optimization_barrier(self.0.as_slice());
    }
}
