use std::fmt;
use std::net::Ipv4Addr;

/// The sizes that AWS allows a VPC or a subnet.
const PREFIXES: std::ops::RangeInclusive<u32> = 16..=28;
/// A VPC is cut into sixteenths, which leaves room for more zones.
const SUBNET_BITS: u32 = 4;
/// The smallest subnet that AWS advises for a load balancer.
const BALANCER_PREFIX: u32 = 27;

#[derive(Clone, Copy)]
pub struct Cidr {
    first: u32,
    prefix: u32,
}

impl Cidr {
    pub fn parse(text: &str) -> Option<Self> {
        let (address, prefix) = text.split_once('/')?;
        let first = u32::from(address.parse::<Ipv4Addr>().ok()?);
        let prefix = prefix.parse().ok().filter(|prefix| PREFIXES.contains(prefix))?;
        (first << prefix == 0).then_some(Self { first, prefix })
    }

    pub fn contains(self, other: Self) -> bool {
        self.prefix <= other.prefix && (self.first ^ other.first) >> (32 - self.prefix) == 0
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.contains(other) || other.contains(self)
    }

    /// The ranges for a subnet, best first. Private ones start in the upper half.
    pub fn parts(self, is_private: bool, zone: i64) -> impl Iterator<Item = Self> {
        let quarter = (self.prefix + 2).min(*PREFIXES.end());
        let largest = (self.prefix + SUBNET_BITS).min(BALANCER_PREFIX).max(quarter);
        (largest..=*PREFIXES.end()).flat_map(move |prefix| {
            let count = 1 << (prefix - self.prefix);
            let start =
                if is_private { count / 2 } else { 0 } + zone.rem_euclid(count.into()) as u32;
            (0..count).map(move |step| Self {
                first: self.first + (((start + step) % count) << (32 - prefix)),
                prefix,
            })
        })
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", Ipv4Addr::from(self.first), self.prefix)
    }
}
