package expression

import (
	"fmt"
	"math/big"
	"net"
	"strings"

	"github.com/apparentlymart/go-cidr/cidr"
	"github.com/zclconf/go-cty/cty"
)

// network returns an argument such as 192.0.2.0/24.
func (in input) network(position int) (*net.IPNet, error) {
	in.spend(callSteps)
	_, network, err := net.ParseCIDR(in.text(position))
	if err != nil {
		return nil, inArgument(position, fmt.Errorf("%q is not a network such as 192.0.2.0/24", in.text(position)))
	}
	return network, nil
}

// addedBits returns an argument that says by how many bits a network's prefix grows.
func (in input) addedBits(position int, network *net.IPNet, fewest int) (int, error) {
	added, err := wholeNumber(in.args, position)
	if err != nil {
		return 0, err
	}
	prefix, size := network.Mask.Size()
	if !added.IsInt64() || added.Int64() < int64(fewest) || added.Int64() > int64(size-prefix) {
		return 0, inArgument(position, fmt.Errorf("a /%d network cannot get %s more bits", prefix, added))
	}
	return int(added.Int64()), nil
}

// cidrHost counts a negative number from the end of the network.
func cidrHost(in input) (cty.Value, error) {
	network, err := in.network(0)
	if err != nil {
		return cty.NilVal, err
	}
	number, err := wholeNumber(in.args, 1)
	if err != nil {
		return cty.NilVal, err
	}
	address, err := cidr.HostBig(network, number)
	if err != nil {
		return cty.NilVal, inArgument(1, fmt.Errorf("%s has no host number %s", network, numberText(in.args[1])))
	}
	return cty.StringVal(address.String()), nil
}

func cidrNetmask(in input) (cty.Value, error) {
	network, err := in.network(0)
	if err != nil {
		return cty.NilVal, err
	}
	if len(network.Mask) != net.IPv4len {
		return cty.NilVal, inArgument(0, plainError("only an IPv4 network has a netmask"))
	}
	return cty.StringVal(net.IP(network.Mask).String()), nil
}

func cidrSubnet(in input) (cty.Value, error) {
	network, err := in.network(0)
	if err != nil {
		return cty.NilVal, err
	}
	added, err := in.addedBits(1, network, 0)
	if err != nil {
		return cty.NilVal, err
	}
	number, err := wholeNumber(in.args, 2)
	if err != nil {
		return cty.NilVal, err
	}
	if number.Sign() < 0 || number.BitLen() > added {
		return cty.NilVal, inArgument(2, fmt.Errorf("%d more bits give no subnet number %s", added, number))
	}
	return subnet(network, added, number)
}

// cidrSubnets lays subnets one after another, each at the next address that its size allows.
func cidrSubnets(in input) (cty.Value, error) {
	network, err := in.network(0)
	if err != nil {
		return cty.NilVal, err
	}
	prefix, size := network.Mask.Size()
	one := big.NewInt(1)
	// lastUsed is the last address that is taken, counted from the start of the network.
	lastUsed := big.NewInt(-1)
	var subnets []cty.Value
	for position := 1; position < len(in.args); position++ {
		added, err := in.addedBits(position, network, 1)
		if err != nil {
			return cty.NilVal, err
		}
		hostBits := uint(size - prefix - added)
		number := new(big.Int).Rsh(lastUsed, hostBits)
		number.Add(number, one)
		if number.BitLen() > added {
			return cty.NilVal, inArgument(position, plainError("the network has no room left for this subnet"))
		}
		firstFree := new(big.Int).Add(number, one)
		firstFree.Lsh(firstFree, hostBits)
		lastUsed.Sub(firstFree, one)
		next, err := subnet(network, added, number)
		if err != nil {
			return cty.NilVal, err
		}
		subnets = append(subnets, next)
	}
	return newList(subnets, cty.String), nil
}

func subnet(network *net.IPNet, addedBits int, number *big.Int) (cty.Value, error) {
	subnet, err := cidr.SubnetBig(network, addedBits, number)
	if err != nil {
		return cty.NilVal, err
	}
	return cty.StringVal(subnet.String()), nil
}

// cidrContains takes an address or a network as its second argument.
func cidrContains(in input) (cty.Value, error) {
	outer, err := in.network(0)
	if err != nil {
		return cty.NilVal, err
	}
	first := net.ParseIP(in.text(1))
	last := first
	if strings.Contains(in.text(1), "/") {
		inner, err := in.network(1)
		if err != nil {
			return cty.NilVal, err
		}
		first, last = cidr.AddressRange(inner)
	}
	if first == nil {
		return cty.NilVal, inArgument(1, fmt.Errorf("%q is not an address", in.text(1)))
	}
	if (first.To4() == nil) != (outer.IP.To4() == nil) {
		return cty.NilVal, plainError("one argument is IPv4 and the other IPv6")
	}
	return cty.BoolVal(outer.Contains(first) && outer.Contains(last)), nil
}
